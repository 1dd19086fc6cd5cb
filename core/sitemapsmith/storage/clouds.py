"""What fsspec leaves to each kind of storage: checksums, headers, ACLs and conditional writes.

`Cloud` serves any file system of fsspec's. A subclass for each big cloud adds what that can do,
and `connect` picks one by a URL's scheme.
"""

import base64
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version as installed_version
from typing import Any, ClassVar, NamedTuple, TypeAlias

from sitemapsmith.errors import ConfigError, PublishError, SitemapError, needs_extra
from sitemapsmith.masking import masked
from sitemapsmith.messages import quoted
from sitemapsmith.options.write import ACLS
from sitemapsmith.storage.stores import temporary_folder

Info: TypeAlias = Mapping[str, Any]  # what fsspec says of a file


class UnsupportedError(Exception):
    """The storage lacks a feature. The text says how that showed."""


class AclNotSetError(PermissionError):
    """A file was written, but the credentials may not set its ACL."""


class Headers(NamedTuple):
    """How an object is served. `acl` is in the storage's own form, or None for its default."""

    content_type: str
    cache_control: str | None = None
    acl: Any = None


@contextmanager
def talking_to(place: str) -> Iterator[None]:
    """fsspec lets through the errors of each client library, which share no base class."""
    try:
        yield
    except SitemapError:
        raise
    except Exception as error:
        cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
        problem = f"cannot write to {place}: {' '.join(cause.split())}"
        raise PublishError(problem, code="bucket-failed") from error


def is_forbidden(error: Exception) -> bool:
    """Whether an error stands for the status 403, which each client raises in its own way."""
    return (
        isinstance(error, PermissionError)  # s3fs
        or (isinstance(error, OSError) and str(error).startswith("Forbidden"))  # gcsfs
        or getattr(error, "status_code", None) == 403  # adlfs
    )


class Cloud:
    """Any file system of fsspec's. It only holds files, with no headers, ACLs or locks."""

    extra: ClassVar[str] = ""  # of ours, which installs the client
    package: ClassVar[str] = ""  # the client
    least_version: ClassVar[tuple[int, ...]] = ()
    modified_key: ClassVar[str] = ""  # in an `Info`
    acls: ClassVar[Mapping[str, Any]] = {}  # by the names that the `acl` option takes

    def __init__(self, fs: Any) -> None:
        self.fs = fs

    def files(self, folder: str) -> list[Info]:
        """The files directly in a folder, which need not exist."""
        with suppress(FileNotFoundError):
            return [info for info in self.fs.ls(folder, detail=True) if info["type"] == "file"]
        return []

    def stamp(self, info: Info) -> str:
        """A text that changes whenever the file does."""
        return str(info.get("ETag") or info.get("etag") or self.fs.ukey(info["name"]))

    def modified(self, info: Info) -> datetime | None:
        """When the file was written, if that is known."""
        return info.get(self.modified_key)

    def md5(self, info: Info) -> str:
        """What may be the MD5 of the file's bytes, in hexadecimal, or ""."""
        return ""

    def cache_control(self, path: str) -> str | None:
        """A file's `Cache-Control`. `FileNotFoundError` tells that there is no file."""
        return None

    def acl(self, path: str) -> Any:
        """The ACL of a file that exists, unless it is private. `PermissionError` if unreadable."""
        return None

    def upload(self, source: str, path: str, headers: Headers) -> None:
        """Replace a file by a local one. `UnsupportedError` means that it takes no ACL."""
        self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        self.fs.put_file(source, path)

    def copy(self, source: str, path: str, headers: Headers) -> None:
        """Replace a file by another in the bucket. Not every kind of copy can set headers."""
        with temporary_folder() as folder:
            local = str(folder / "copy")
            self.fs.get_file(source, local)
            self.upload(local, path, headers)

    def repair_acls(self, folder: str) -> None:
        """Set the ACLs that earlier uploads to a folder failed to set."""

    def version_and_age(self, path: str) -> tuple[str, float]:
        """A file's version as `write_if` takes it, and the seconds since it was written."""
        info, now = self.fs.info(path), datetime.now(UTC)
        age = now - (self.modified(info) or now)
        return str(info.get("generation") or self.stamp(info)), age.total_seconds()

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        """Write only if the file is at `version`, or for None is absent. Say whether it was."""
        raise UnsupportedError("this kind of storage has no conditional writes")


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


class _S3(Cloud):
    """Amazon S3, and servers like it. An ACL is the keyword arguments that an upload takes."""

    extra, package, least_version = "s3", "s3fs", (2025, 3)
    modified_key = "LastModified"
    acls: ClassVar = {name: {"ACL": name} for name in ACLS}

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


_PENDING_ACL = "sitemapsmith-pending-acl"

# gcsfs logs a traceback for each error that it raises, which Python prints if nothing handles it.
logging.getLogger("gcsfs").addHandler(logging.NullHandler())


class _Google(Cloud):
    """Google Cloud Storage. An ACL is the name of a predefined one, or a list of grants.

    gcsfs cannot send an ACL with an upload, so a second request follows. Until that succeeds, the
    object's metadata holds the ACL, where a later run finds it.
    """

    extra, package, least_version = "gcs", "gcsfs", (2026, 12)
    modified_key = "mtime"
    acls: ClassVar = {  # Google spells public-read as publicRead
        name: {"predefined": re.sub("-(.)", lambda dash: dash[1].upper(), name), "grants": []}
        for name in ACLS
    }

    def md5(self, info: Info) -> str:
        """Only composite objects have none."""
        return base64.b64decode(info.get("md5Hash", "")).hex()

    def cache_control(self, path: str) -> str | None:
        return self.fs.info(path).get("cacheControl") or None

    def acl(self, path: str) -> Any:
        """The grants, unless they name only the object's owner and its project."""
        found = self._call("GET", path, projection="full")
        if pending := _pending_acl(found):
            return pending
        if "acl" not in found and not self._has_uniform_access(path):
            raise PermissionError("the credentials lack storage.objects.getIamPolicy")
        grants = [{"entity": g["entity"], "role": g["role"]} for g in found.get("acl") or ()]
        owner = (found.get("owner") or {}).get("entity", "")
        if all(g["entity"] == owner or g["entity"].startswith("project-") for g in grants):
            return None
        return {"predefined": None, "grants": grants}

    def upload(self, source: str, path: str, headers: Headers) -> None:
        fixed = {"cache_control": headers.cache_control} if headers.cache_control else None
        self.fs.put_file(
            source,
            path,
            content_type=headers.content_type,
            fixed_key_metadata=fixed,
            metadata={_PENDING_ACL: json.dumps(headers.acl)} if headers.acl else None,
        )
        if headers.acl:
            self._set_acl(path, headers.acl)

    def repair_acls(self, folder: str) -> None:
        for info in self.files(folder):
            if pending := _pending_acl(info):
                self._set_acl(info["name"], pending)

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        try:
            if version:
                self.fs.pipe_file(path, data, if_generation_match=int(version))
            else:
                self.fs.pipe_file(path, data, mode="create")
        except OSError as error:
            # gcsfs raises the status 412 as this class, or as another that this one caused.
            if isinstance(error, FileExistsError) or isinstance(error.__cause__, FileExistsError):
                return False
            raise
        return True

    def _call(self, method: str, path: str, **arguments: object) -> dict[str, Any]:
        bucket, key, _ = self.fs.split_path(path)
        return dict(self.fs.call(method, "b/{}/o/{}", bucket, key, json_out=True, **arguments))

    def _set_acl(self, path: str, acl: Any) -> None:
        changes = {"acl": acl["grants"], "metadata": {_PENDING_ACL: None}}
        try:
            self._call("PATCH", path, json=changes, predefinedAcl=acl["predefined"])
        except Exception as error:
            if is_forbidden(error):
                raise AclNotSetError(str(error)) from error
            if getattr(error, "code", None) == 400:
                raise UnsupportedError("the bucket has uniform access") from error
            raise

    def _has_uniform_access(self, path: str) -> bool:
        """Such a bucket answers 400 to any request for an ACL."""
        try:
            self.fs.call("GET", "b/{}/o/{}/acl", *self.fs.split_path(path)[:2])
        except Exception as error:
            return getattr(error, "code", None) == 400
        return False


def _pending_acl(info: Info) -> Any:
    return json.loads((info.get("metadata") or {}).get(_PENDING_ACL) or "null")


class _Azure(Cloud):
    """Azure Blob Storage. Access is granted to a whole container, so a blob has no ACL."""

    extra, package, least_version = "azure", "adlfs", (2026, 8)
    modified_key = "last_modified"

    def md5(self, info: Info) -> str:
        """A blob has one unless it came in blocks."""
        return bytes(info["content_settings"].get("content_md5") or b"").hex()

    def cache_control(self, path: str) -> str | None:
        return self.fs.info(path)["content_settings"].get("cache_control") or None

    def upload(self, source: str, path: str, headers: Headers) -> None:
        settings = {"content_type": headers.content_type, "cache_control": headers.cache_control}
        self.fs.put_file(source, path, content_settings=settings)

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        condition = {"headers": {"If-Match": version}} if version else {"overwrite": False}
        try:
            self.fs.pipe_file(path, data, **condition)
        except Exception as error:
            if isinstance(error, FileExistsError) or getattr(error, "status_code", None) == 412:
                return False
            raise
        return True


_CLOUDS: dict[str, type[Cloud]] = {
    **dict.fromkeys(("s3", "s3a"), _S3),
    **dict.fromkeys(("gs", "gcs"), _Google),
    **dict.fromkeys(("az", "abfs", "abfss"), _Azure),
}


def connect(url: str) -> tuple[Cloud, str]:
    """The storage that a URL leads to, and the path in it."""
    scheme, _, rest = url.partition("://")
    scheme, host, shown = scheme.lower(), rest.partition("/")[0], masked(url)
    kind = _CLOUDS.get(scheme, Cloud)
    if not (_is_known_to_fsspec(scheme) if kind is Cloud else host):
        raise ConfigError(
            f"cannot write to {quoted(shown)}; give a path, or a bucket such as s3://name/path, "
            "gs://name/path or az://name/path",
            code="scheme-unsupported",
        )
    if kind in (_S3, _Google) and (":" in host or "@" in host) and not host.startswith("arn:"):
        raise ConfigError(
            f"{quoted(shown)} must start with a bucket's name; "
            "credentials and the server's address come from the environment",
            code="bucket-invalid",
        )
    with talking_to(shown), needs_extra(kind.extra) if kind.extra else nullcontext():
        if kind.package:
            _require_client(kind)
        import fsspec

        fs, root = fsspec.url_to_fs(f"{scheme}://{rest}", use_listings_cache=False)
    return kind(fs), root


def _require_client(kind: type[Cloud]) -> None:
    """An older client would ignore the conditions of writes, or fail without naming the cause."""
    found = installed_version(kind.package)
    if tuple(map(int, re.findall(r"\d+", found))) < kind.least_version:
        least = ".".join(map(str, kind.least_version))
        raise ImportError(f"{kind.package} {found} is too old; {least} or later is needed")


def _is_known_to_fsspec(scheme: str) -> bool:
    try:
        import fsspec
    except ImportError:
        return False
    # A URL may chain file systems, as in simplecache::sftp://. The web can only be read.
    last = scheme.rpartition("::")[2]
    return last in {*fsspec.available_protocols(), *fsspec.registry} - {"http", "https"}
