"""Usage: peer_writer.py URLS.tsv FOLDER. Does the job of `write` with xml-sitemap-writer."""

import sys
from pathlib import Path

from xml_sitemap_writer import XMLSitemap

ROOT = "https://www.example.com"

with Path(sys.argv[1]).open(encoding="utf-8") as rows, XMLSitemap(sys.argv[2], ROOT) as sitemap:
    next(rows)
    for row in rows:
        loc, lastmod, changefreq, priority = row.rstrip("\n").split("\t")
        sitemap.add_url(loc.removeprefix(ROOT), lastmod, priority, changefreq)
