"""From a URL to the storage that it names."""

import re
from contextlib import nullcontext

from sitemapsmith.errors import ConfigError, SitemapError, needs_extra
from sitemapsmith.messages import quoted
from sitemapsmith.storage.clouds.azure import Azure
from sitemapsmith.storage.clouds.base import Cloud, talking_to
from sitemapsmith.storage.clouds.google import Google
from sitemapsmith.storage.clouds.s3 import S3

_CLOUDS: dict[str, type[Cloud]] = {
    **dict.fromkeys(("s3", "s3a"), S3),
    **dict.fromkeys(("gs", "gcs"), Google),
    **dict.fromkeys(("az", "abfs", "abfss"), Azure),
}


def connect(url: str) -> tuple[Cloud, str]:
    """The storage that a URL leads to, and the path in it."""
    scheme, _, rest = url.partition("://")
    scheme, host, shown = scheme.lower(), rest.partition("/")[0], without_password(url)
    kind = _CLOUDS.get(scheme, Cloud)
    if not (_is_known_to_fsspec(scheme) if kind is Cloud else host):
        raise ConfigError(
            f"cannot write to {quoted(shown)}; give a path, or a bucket such as s3://name/path, "
            "gs://name/path or az://name/path",
            code="scheme-unsupported",
        )
    if kind in (S3, Google) and (":" in host or "@" in host) and not host.startswith("arn:"):
        raise ConfigError(
            f"{quoted(shown)} must start with a bucket's name; "
            "credentials and the server's address come from the environment",
            code="bucket-invalid",
        )
    with talking_to(shown):
        try:
            with needs_extra("s3") if kind is S3 else nullcontext():
                import fsspec

                fs, root = fsspec.url_to_fs(f"{scheme}://{rest}", use_listings_cache=False)
        except ImportError as error:
            fix = f"run: pip install {kind.package}" if kind.package else str(error)
            problem = f"{scheme}:// needs a package that is not installed; {fix}"
            raise SitemapError(problem, code="extra-missing") from None
    return kind(fs), root


def without_password(url: str) -> str:
    """A URL as messages may show it."""
    return re.sub(r"(://[^/:@]*):.*@", r"\1:***@", url, count=1)


def _is_known_to_fsspec(scheme: str) -> bool:
    try:
        import fsspec
    except ImportError:
        return False
    # A URL may chain file systems, as in simplecache::sftp://. The web can only be read.
    last = scheme.rpartition("::")[2]
    return last in {*fsspec.available_protocols(), *fsspec.registry} - {"http", "https"}
