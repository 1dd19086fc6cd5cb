"""The shell commands and the nginx block that the guide to publishing shows."""

import gzip
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from sitemapsmith import Entry, sync_sitemaps, write_sitemaps
from tests.support import ROOT, contents, locs, pages

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


def blocks(language):
    [guide] = ROOT.glob("docs/**/publishing.md")
    return re.findall(rf"```{language}\n(.*?)```", guide.read_text("utf-8"), re.DOTALL)


def shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(line, shell=True, check=True, env=os.environ | {"PATH": path})


def test_a_saved_set_comes_back_in_either_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (save, restore), [republish] = map(str.splitlines, blocks("sh"))
    sync_sitemaps([Entry(url, section="a") for url in pages(30)], "public", ledger="ledger.db")
    good = contents("public")
    shell(f"{save}\ncp ledger.db saved.db")
    sync_sitemaps(pages(2, "bad"), "public", ledger="ledger.db", force=True)

    shell(f"{restore}\ncp saved.db ledger.db")
    assert sync_sitemaps([], "public", ledger="ledger.db", partial=True).urls == 30
    assert contents("public") == good

    write_sitemaps(pages(2, "bad"), "public", force=True)
    shell(republish)
    assert locs("public/sitemap.xml") == pages(30)


@pytest.mark.service
@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx on the PATH")
def test_nginx_serves_the_set_and_nothing_else(tmp_path):
    public, socket, [block] = tmp_path / "public", tmp_path / "s", blocks("nginx")
    write_sitemaps(pages(2), public, gzip=True, styled=True)
    (public / ".sitemapsmith.lock").touch()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        f"user {public.owner()} {public.group()}; "
        "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
        + "".join(f"{kind}_temp_path temp; " for kind in kinds)
        + f"server {{ listen unix:{socket}; {block.replace('/srv/sitemaps', str(public))} }} }}"
    )
    command = ["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    client = httpx.Client(
        transport=httpx.HTTPTransport(uds=str(socket)), base_url="http://localhost"
    )
    with subprocess.Popen(command) as nginx, client:
        try:
            while not socket.exists() and nginx.poll() is None:
                time.sleep(0.05)
            served = {name: client.get(f"/{name}") for name in contents(public)}
        finally:
            nginx.terminate()
    types = {name: got.headers["Content-Type"] for name, got in served.items() if got.is_success}
    assert types == {
        "sitemap.xml": "application/xml",
        "sitemap-0.xml.gz": "application/gzip",
        "sitemapsmith.css": "text/css",
    }
    assert b"<urlset" in gzip.decompress(served["sitemap-0.xml.gz"].content)
