"""Azure Blob Storage, where access is the container's and a blob has no ACL."""

from datetime import datetime

from sitemapsmith.storage.clouds.base import Cloud, Headers, Info


class Azure(Cloud):
    """A container, through adlfs."""

    package = "adlfs"

    def modified(self, info: Info) -> datetime | None:
        """When the blob was last written."""
        return info.get("last_modified")

    def md5(self, info: Info) -> str:
        """A blob has one unless it came in blocks."""
        return bytes(info["content_settings"].get("content_md5") or b"").hex()

    def cache_control(self, path: str) -> str | None:
        """It is among the blob's content settings."""
        return self.fs.info(path)["content_settings"].get("cache_control") or None

    def upload(self, source: str, path: str, headers: Headers) -> None:
        """One request sets the bytes and the headers."""
        settings = {"content_type": headers.content_type, "cache_control": headers.cache_control}
        self.fs.put_file(source, path, content_settings=settings)

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        """The version is the blob's ETag."""
        condition = {"headers": {"If-Match": version}} if version else {"overwrite": False}
        try:
            self.fs.pipe_file(path, data, **condition)
        except Exception as error:
            if isinstance(error, FileExistsError) or getattr(error, "status_code", None) == 412:
                return False
            raise
        return True
