"""Usage: plain_loop.py URLS.tsv FOLDER. The f-string loop that many people would write.

It escapes "&" and gzips as fast as zlib can. It checks and encodes nothing.
"""

import gzip
import sys
from itertools import count, islice
from pathlib import Path

HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'


def main(source: str, folder: str) -> None:
    index = [HEAD.format("sitemapindex")]
    with Path(source).open(encoding="utf-8") as rows:
        next(rows)
        for number in count():
            lines = []
            for row in islice(rows, 50_000):
                loc, lastmod, changefreq, priority = row.rstrip("\n").split("\t")
                lines.append(
                    f"<url><loc>{loc.replace('&', '&amp;')}</loc><lastmod>{lastmod}</lastmod>"
                    f"<changefreq>{changefreq}</changefreq><priority>{priority}</priority></url>\n"
                )
            if not lines:
                break
            name = f"sitemap-{number}.xml.gz"
            xml = "".join([HEAD.format("urlset"), *lines, "</urlset>\n"])
            Path(folder, name).write_bytes(gzip.compress(xml.encode(), compresslevel=1))
            index.append(f"<sitemap><loc>https://www.example.com/{name}</loc></sitemap>\n")
    Path(folder, "sitemap.xml").write_text("".join([*index, "</sitemapindex>\n"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
