"""A proxy on loopback in front of the test S3 server, to watch requests and to spoil them.

The server takes an upload's ACL and forgets it, so the proxy keeps ACLs as Amazon does.
"""

import http.client
import os
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support import serving

EVERYONE = 'uri="http://acs.amazonaws.com/groups/global/AllUsers"'
OWNER = 'id="owner"'


class Gateway(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    uploads_allowed = None  # after so many, it goes down
    down = False
    dropped_headers = ()

    def refusal(self):
        """A test may return a status and an error code to answer this request with."""

    @property
    def name(self):
        return self.path.partition("?")[0].rpartition("/")[2]

    def acl_headers(self):
        sent = {name.lower(): value for name, value in self.headers.items()}
        return {name: sent[name] for name in sent if name.startswith(("x-amz-acl", "x-amz-grant"))}

    def forward(self):
        is_upload = self.command == "PUT" and not self.name.startswith(".")
        if is_upload and len(self.uploads) == self.uploads_allowed:
            type(self).down = True
        if self.down:
            self.close_connection = True
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if refusal := self.refusal():
            error = f"<Error><Code>{refusal[1]}</Code><Message>{refusal[1]}</Message></Error>"
            self.answer(refusal[0], error.encode())
        elif self.path.endswith("?acl"):
            self.answer(200, policy(self.acls.get(self.name, {})))
        else:
            if is_upload:
                self.uploads.append(self.name)
                self.acls[self.name] = self.acl_headers()
            elif self.command == "GET" and "Range" not in self.headers:
                self.downloads.append(self.name)
            self.relay(body)

    def relay(self, body):
        server = http.client.HTTPConnection(os.environ["SITEMAPSMITH_TEST_S3"].rpartition("/")[2])
        server.request(self.command, self.path, body, self.headers_to_send())
        response = server.getresponse()
        own = ("Transfer-Encoding", "Connection")
        headers = {name: value for name, value in response.getheaders() if name not in own}
        self.answer(response.status, response.read(), headers)
        server.close()

    def headers_to_send(self):
        headers = dict(self.headers)
        if not any(name in headers for name in self.dropped_headers):
            return headers
        # The signature covers those headers, so the request is signed again without them.
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        unsigned = (*self.dropped_headers, "Authorization", "X-Amz-Date")
        kept = {name: value for name, value in headers.items() if name not in unsigned}
        request = AWSRequest(self.command, f"http://{headers['Host']}{self.path}", kept)
        signer = S3SigV4Auth(Credentials("test", "test"), "s3", "us-east-1")
        signer.payload = lambda _: headers["X-Amz-Content-SHA256"]
        signer.add_auth(request)
        return dict(request.headers)

    def answer(self, status, body, headers=()):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward  # noqa: N815


def policy(headers):
    """The answer to GetObjectAcl for an object that was uploaded with these headers."""
    grants = {name.removeprefix("x-amz-grant-"): value for name, value in headers.items()}
    if "x-amz-acl" in headers or not headers:
        is_public = headers.get("x-amz-acl") == "public-read"
        grants = {"full-control": OWNER} | ({"read": EVERYONE} if is_public else {})
    xml = "".join(
        '<Grant><Grantee xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        f'xsi:type="{"Group" if kind == "uri" else "CanonicalUser"}">'
        f"<{kind.upper()}>{who}</{kind.upper()}></Grantee>"
        f"<Permission>{permission.upper().replace('-', '_')}</Permission></Grant>"
        for permission, grantees in grants.items()
        for kind, who in re.findall(r'(\w+)="(.*?)"', grantees)
    )
    return (
        "<AccessControlPolicy><Owner><ID>owner</ID></Owner>"
        f"<AccessControlList>{xml}</AccessControlList></AccessControlPolicy>"
    ).encode()


@contextmanager
def through_gateway(monkeypatch):
    """Send this process's S3 requests through a new gateway, and give its class."""
    import s3fs

    handler = type("Handler", (Gateway,), {"uploads": [], "downloads": [], "acls": {}})
    with serving(handler) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
        s3fs.S3FileSystem.clear_instance_cache()
        yield handler
