"""Our `Sitemap:` lines in a robots.txt that is otherwise the user's."""

from collections.abc import Collection, Sequence

from sitemapsmith.protocol import ROBOTS_SITEMAP_LINE


def with_sitemaps(robots: bytes, urls: Sequence[str], gone: Collection[str] = ()) -> bytes:
    """The file with one line for each of `urls` and none for `gone`. All other bytes stay."""
    kept, missing = [], list(urls)
    for line in robots.splitlines(keepends=True):
        found = ROBOTS_SITEMAP_LINE.match(line)
        url = found[1].decode(errors="replace") if found else ""
        if url in missing:
            missing.remove(url)
        if url not in gone:
            kept.append(line)
    newline = b"\r\n" if b"\r\n" in robots else b"\n"
    if missing and kept and not kept[-1].endswith((b"\n", b"\r")):
        kept.append(newline)
    return b"".join(kept + [f"Sitemap: {url}".encode() + newline for url in missing])
