"""Amazon S3, and the servers that speak its protocol."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, ClassVar

from sitemapsmith.options.write import ACLS
from sitemapsmith.storage.clouds.base import Cloud, Headers, Info, UnsupportedError

_EVERYONE = 'uri="http://acs.amazonaws.com/groups/global/AllUsers"'
_GRANTEE_KEYS = {"ID": "id", "URI": "uri", "EmailAddress": "emailAddress"}
_GRANT_HEADERS = {
    "FULL_CONTROL": "GrantFullControl",
    "READ": "GrantRead",
    "READ_ACP": "GrantReadACP",
    "WRITE_ACP": "GrantWriteACP",
}
_UNSUPPORTED = ("NotImplemented", "MethodNotAllowed", "AccessControlListNotSupported", "501")
# A write on a version gets NoSuchKey when the object was deleted meanwhile.
_CONDITION_FAILED = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey", "412")


class S3(Cloud):
    """An ACL is the keyword arguments that give it to an upload."""

    package = "s3fs"
    acls: ClassVar = {name: {"ACL": name} for name in ACLS}

    def modified(self, info: Info) -> datetime | None:
        """The object's `Last-Modified`."""
        return info.get("LastModified")

    def md5(self, info: Info) -> str:
        """The ETag is the MD5, unless the object is encrypted by KMS or came in parts."""
        return str(info.get("ETag", "")).strip('"')

    def cache_control(self, path: str) -> str | None:
        """Ask the server, since s3fs leaves it out of `info`."""
        return self._call("head_object", path).get("CacheControl")

    def acl(self, path: str) -> Any:
        """A bucket without ACLs answers that the owner alone has access, or not at all."""
        try:
            policy = self._call("get_object_acl", path)
        except UnsupportedError:
            return None
        grantees: dict[str, list[str]] = defaultdict(list)
        others = set()
        for grant in policy.get("Grants", ()):
            who, header = grant["Grantee"], _GRANT_HEADERS.get(grant["Permission"])
            names = [f'{word}="{who[key]}"' for key, word in _GRANTEE_KEYS.items() if who.get(key)]
            if header and names:
                grantees[header].append(names[0])
                if "ID" not in who or who["ID"] != policy.get("Owner", {}).get("ID"):
                    others.add((header, names[0]))
        if others == {("GrantRead", _EVERYONE)}:  # many servers take only the canned form
            return self.acls["public-read"]
        return {header: ", ".join(names) for header, names in grantees.items()} if others else None

    def upload(self, source: str, path: str, headers: Headers) -> None:
        """One request sets the bytes, the headers and the ACL."""
        with _noting_unsupported():
            self.fs.put_file(source, path, **_arguments(headers))

    def copy(self, source: str, path: str, headers: Headers) -> None:
        """The server makes the copy, unless it is one that drops headers when it does."""
        with _noting_unsupported():
            self.fs.cp_file(source, path, MetadataDirective="REPLACE", **_arguments(headers))
        if headers.cache_control and not self.cache_control(path):
            super().copy(source, path, headers)

    def version_and_age(self, path: str) -> tuple[str, float]:
        """Both times are the server's, so a host's wrong clock does no harm."""
        head = self._call("head_object", path)
        now = parsedate_to_datetime(head["ResponseMetadata"]["HTTPHeaders"]["date"])
        return head["ETag"], (now - head["LastModified"]).total_seconds()

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        """Send `If-Match` or `If-None-Match`."""
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        try:
            self._call("put_object", path, Body=data, **condition)
        except OSError as error:
            if _code(error) in _CONDITION_FAILED:
                return False
            raise
        return True

    def _call(self, operation: str, path: str, **arguments: object) -> dict[str, Any]:
        bucket, key, _ = self.fs.split_path(path)
        with _noting_unsupported():
            return dict(self.fs.call_s3(operation, Bucket=bucket, Key=key, **arguments))


def _arguments(headers: Headers) -> dict[str, str]:
    cache_control = {"CacheControl": headers.cache_control} if headers.cache_control else {}
    return {"ContentType": headers.content_type, **cache_control, **(headers.acl or {})}


@contextmanager
def _noting_unsupported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if _code(error) in _UNSUPPORTED:
            raise UnsupportedError(f"the server answers {_code(error)}") from error
        raise


def _code(error: OSError) -> str:
    """S3's name for an error, which is on the client's error that s3fs translated."""
    return str(getattr(error.__cause__, "response", {}).get("Error", {}).get("Code", ""))
