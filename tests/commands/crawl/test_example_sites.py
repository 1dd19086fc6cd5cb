"""`crawl` and `scan` agree on real sites, served as a static host serves them."""

import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler
from urllib.parse import urldefrag, urljoin

import lxml.html
import pytest

from sitemapsmith import check_sitemap, crawl_site, scan_folder
from tests.support import ROOT, dates, serving


def linked_pages(folder, base):
    """The URLs that links lead to from the home page, found without our own code."""
    urls = [base]
    for url in urls:
        path = folder / (url.removeprefix(base) + "index.html" * url.endswith("/"))
        if path.suffix == ".html" and path.exists():
            for href in lxml.html.parse(path).xpath("//a/@href"):
                link = urldefrag(urljoin(url, href)).url
                if link.startswith(base) and link not in urls:
                    urls.append(link)
    return set(urls)


@pytest.mark.parametrize(
    ("name", "command", "base"),
    [
        ("mkdocs_docs", "mkdocs build -q -d built", "https://docs.example.com/"),
        ("pelican_blog", "pelican -q -o built", "https://blog.example.com/"),
    ],
)
def test_crawl_lists_the_linked_pages_that_scan_lists(tmp_path, name, command, base):
    source = shutil.copytree(ROOT / "example_sites" / name, tmp_path / name)
    subprocess.run([sys.executable, "-m", *command.split()], cwd=source, check=True)
    built = source / "built"
    scan_folder(built, tmp_path / "scanned.xml", base_url=base)
    with serving(partial(SimpleHTTPRequestHandler, directory=built)) as url:
        crawl_site(url, tmp_path / "crawled.xml", rewrite_to=base, concurrency=2)

    crawled = set(dates(tmp_path / "crawled.xml"))
    assert crawled == set(dates(tmp_path / "scanned.xml")) & linked_pages(built, base)
    assert len(crawled) >= 5
    assert check_sitemap(tmp_path / "crawled.xml").passed
