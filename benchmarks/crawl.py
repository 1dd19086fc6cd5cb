"""`crawl` beside `wget --spider -r`, on a generated site that this script serves on loopback.

Targets: at most wget's CPU; with `--cache` and every page a 304, at most the CPU of a crawl with
no cache; 8 times wget's speed at 20 ms of latency with 16 connections; linear time, and at most
200 MiB, at 50,000 pages. A bare loop that only requests and parses each page shows what our two
libraries cost before any work of ours.
"""

import argparse
import asyncio
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import SITEMAPSMITH, Cost, compare, measure

LINKS = 60
MENU = 20
PAGE_BYTES = 20_000
PARAGRAPH = (
    '<div class="row"><p>Every <em>page</em> of the site has some prose around its links, '
    "with about as much <code>markup</code> for each line as an article in a handbook has, "
    "and a closing sentence that says little but takes up a fair share of the room.</p></div>\n"
)


def address(number: int) -> str:
    return f"/topic-{number % 50}/article-{number}/" if number else "/"


def page(number: int, pages: int) -> bytes:
    """A menu that all pages share, links that reach every page, and links drawn by chance."""
    children = (number * 10 + n for n in range(1, 11))
    by_chance = random.Random(number).choices(range(pages), k=LINKS - MENU - 10)
    anchors = [
        f'<li><a href="{address(n % pages)}">Article {n}</a></li>\n'
        for n in (*range(MENU), *children, *by_chance)
    ]
    top = (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{number}</title>'
        f"</head><body><nav><ul>{''.join(anchors[:MENU])}</ul></nav>"
        f"<main><h1>Article {number}</h1><ul>{''.join(anchors[MENU:])}</ul>"
    )
    prose = PARAGRAPH * ((PAGE_BYTES - len(top)) // len(PARAGRAPH))
    return f"{top}{prose}</main></body></html>".encode()


async def serve(pages: int, latency: float) -> None:
    """A bare server, so that it takes little of the machine from the crawlers."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                method, path, headers = (await reader.readuntil(b"\r\n\r\n")).split(b" ", 2)
                await asyncio.sleep(latency)
                found = path.endswith(b"/")
                number = int(path.strip(b"/").rpartition(b"-")[2] or 0) if found else 0
                status, body = "404 Not Found", b""
                if b"If-Modified-Since" in headers:
                    status = "304 Not Modified"
                elif found:
                    status, body = "200 OK", page(number, pages)
                head = (
                    f"HTTP/1.1 {status}\r\n"
                    f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}\r\n"
                    f"Last-Modified: Fri, 01 May 2026 {number % 24:02}:00:00 GMT\r\n\r\n"
                )
                writer.write(head.encode() + body * (method == b"GET"))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


@contextmanager
def site(pages: int, latency: float = 0) -> Iterator[str]:
    command = [sys.executable, __file__, "--serve", f"--pages={pages}", f"--latency={latency}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/"
        finally:
            server.terminate()


async def only_request_and_parse(url: str, pages: int) -> None:
    """It is given the addresses, so it resolves no link and writes nothing."""
    import aiohttp
    from selectolax.lexbor import LexborHTMLParser

    bytes(4 * 2**20)  # as a crawl does, so that glibc keeps the memory that is freed
    numbers = iter(range(pages))

    async def worker() -> None:
        for number in numbers:
            async with session.get(url + address(number)[1:]) as response:
                tree = LexborHTMLParser(await response.read())
            for link in tree.tags("a"):
                link.attributes.get("href")

    unlimited, no_cookies = aiohttp.ClientTimeout(), aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(timeout=unlimited, cookie_jar=no_cookies) as session:
        await asyncio.gather(*(worker() for _ in range(8)))


def ours(url: str, pages: int, *flags: object) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(*SITEMAPSMITH, "crawl", url, "-o", folder, *flags)
        listed = sum(
            sum(line.count(b"<url>") for line in shard.open("rb"))
            for shard in Path(folder).glob("sitemap-*.xml")
        )
    if listed != pages:
        sys.exit(f"the sitemap lists {listed} of {pages} pages")
    return cost


def wget(url: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return measure("wget", "--spider", "-r", "-l", "inf", "-nd", "-q", url, cwd=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=5_000)
    parser.add_argument("--large", type=int, default=50_000, help="pages; 0 skips that run")
    parser.add_argument("--latency", type=float, default=0.02, help="seconds; 0 skips that run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--bare", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.bare:
        asyncio.run(only_request_and_parse(flags.bare, flags.pages))
        return
    if flags.serve:
        asyncio.run(serve(flags.pages, flags.latency))

    print(f"{flags.pages:,} pages of {PAGE_BYTES // 1000} KB with {LINKS} links each")
    with site(flags.pages) as url, tempfile.TemporaryDirectory() as folder:
        crawl, cache = partial(ours, url, flags.pages), Path(folder, "cache.db")

        def with_new_cache() -> Cost:
            cache.unlink(missing_ok=True)
            return crawl("--cache", cache)

        runs = {
            "sitemapsmith": crawl,
            "wget": partial(wget, url),
            "aiohttp and selectolax alone": partial(
                measure, sys.executable, __file__, f"--bare={url}", f"--pages={flags.pages}"
            ),
            "with a new --cache": with_new_cache,
            "with that cache, every page a 304": partial(crawl, "--cache", cache),
        }
        small, peer, bare, _, unchanged = compare(runs, flags.rounds).values()
        print(f"The cache has {cache.stat().st_size / flags.pages:,.0f} bytes a page")
    print(f"CPU: {small.cpu / peer.cpu:.2f} times wget's")
    print(f"CPU of the two libraries alone: {bare.cpu / peer.cpu:.2f} times wget's")
    print(f"CPU with every page a 304: {unchanged.cpu / small.cpu:.2f} times that with no cache\n")

    if flags.latency:
        print(f"The same with {flags.latency * 1000:g} ms of latency")
        with site(flags.pages, flags.latency) as url:
            runs = {
                "sitemapsmith, 16 connections": partial(ours, url, flags.pages, "--concurrency=16"),
                "wget": partial(wget, url),
            }
            slow, peer = compare(runs, rounds=1).values()
        print(f"Wall time: {peer.wall / slow.wall:.1f} times as fast as wget\n")

    if flags.large:
        print(f"{flags.large:,} pages")
        with site(flags.large) as url:
            (large,) = compare({"sitemapsmith": partial(ours, url, flags.large)}, rounds=1).values()
        growth = (large.cpu / flags.large) / (small.cpu / flags.pages)
        print(f"CPU a page: {growth:.2f} times that at {flags.pages:,} pages")


if __name__ == "__main__":
    main()
