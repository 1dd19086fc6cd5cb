"""Google Cloud Storage."""

import base64
from datetime import datetime
from typing import Any, ClassVar

from sitemapsmith.storage.clouds.base import Cloud, Headers, Info, UnsupportedError

_PREDEFINED_ACLS = {
    "private": "private",
    "public-read": "publicRead",
    "authenticated-read": "authenticatedRead",
    "bucket-owner-read": "bucketOwnerRead",
    "bucket-owner-full-control": "bucketOwnerFullControl",
}


class Google(Cloud):
    """An ACL is the keyword arguments of the request that gives it to an object."""

    package = "gcsfs"
    acls: ClassVar = {
        name: {"predefinedAcl": theirs, "json": {"acl": []}}
        for name, theirs in _PREDEFINED_ACLS.items()
    }

    def modified(self, info: Info) -> datetime | None:
        """When the object was last updated."""
        return info.get("mtime")

    def md5(self, info: Info) -> str:
        """Only composite objects have none."""
        return base64.b64decode(info.get("md5Hash", "")).hex()

    def cache_control(self, path: str) -> str | None:
        """It is among the object's metadata."""
        info: Info = self.fs.info(path)
        return info.get("cacheControl")

    def acl(self, path: str) -> Any:
        """The answer has no ACL under uniform access, or if the credentials may not read it."""
        found = self._call("GET", path, projection="full")
        grants = [{"entity": g["entity"], "role": g["role"]} for g in found.get("acl") or ()]
        owner = (found.get("owner") or {}).get("entity", "")
        if all(g["entity"] == owner or g["entity"].startswith("project-") for g in grants):
            return None
        return {"json": {"acl": grants}}

    def upload(self, source: str, path: str, headers: Headers) -> None:
        """The ACL follows in a second request, since gcsfs cannot send one with an upload."""
        fixed = {"cache_control": headers.cache_control} if headers.cache_control else None
        self.fs.put_file(source, path, content_type=headers.content_type, fixed_key_metadata=fixed)
        if headers.acl:
            try:
                self._call("PATCH", path, **headers.acl)
            except OSError as error:  # gcsfs has no class of its own for the status 403
                raise PermissionError(str(error)) from error
            except Exception as error:
                if getattr(error, "code", None) == 400:
                    raise UnsupportedError("the bucket has uniform access") from error
                raise

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        """The version is the object's generation."""
        try:
            if version:
                self.fs.pipe_file(path, data, if_generation_match=int(version))
            else:
                self.fs.pipe_file(path, data, mode="create")
        except OSError as error:
            # gcsfs raises the status 412 as this class, or as a class of its own from it.
            if any(isinstance(cause, FileExistsError) for cause in (error, error.__cause__)):
                return False
            raise
        return True

    def _call(self, method: str, path: str, **arguments: object) -> dict[str, Any]:
        bucket, key, _ = self.fs.split_path(path)
        return dict(self.fs.call(method, "b/{}/o/{}", bucket, key, json_out=True, **arguments))
