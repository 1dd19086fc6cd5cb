"""How true the dates are: builds a site's last commits, and compares each page's main content.

python benchmarks/dates.py REPOSITORY --build "mkdocs build" --output site [--commits 25]

The command runs in a fresh clone at each commit, and must write Sitemapsmith's index into the
output folder. It runs the repository's own code, so use only a repository that you trust.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sitemapsmith import read_sitemap
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.fingerprints import fingerprint
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.pages.html import Html

# An edit higher up in a module shifts the numbers beside the code that a page shows.
LINE_NUMBERS = re.compile(rb'<td class="linenos">.*?</td>|href="#__codelineno[^"]*"', re.DOTALL)


class Seen(NamedTuple):
    content: str
    lastmod: date | None


class Build(NamedTuple):
    commit: str
    time: datetime
    pages: dict[str, Seen]


def git(clone: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=clone, text=True)


def read_pages(output: Path, base_url: str, selector: Selector | None) -> dict[str, Seen]:
    folder, pages = BuiltFolder(output, base_url), {}
    for entry in read_sitemap(output / "sitemap_index.xml"):
        if file := folder.find(entry.loc):
            html = Html(LINE_NUMBERS.sub(b"", file.read_bytes()), entry.loc, selector=selector)
            fragments = (link for link in html.content.links if link.startswith("#"))
            content = " ".join([fingerprint(html, base_url), *fragments])
            pages[entry.loc] = Seen(content, entry.lastmod)
    return pages


def build_commits(clone: Path, options: argparse.Namespace) -> list[Build]:
    """The builds that succeed, oldest first."""
    arguments = ["log", "--first-parent", "--reverse", "--format=%H %cI", f"-{options.commits}"]
    selector = Selector(options.selector) if options.selector else None
    builds = []
    for commit, time in map(str.split, git(clone, *arguments, "--", *options.paths).splitlines()):
        git(clone, "checkout", "--quiet", "--force", commit)
        git(clone, "clean", "--quiet", "-dxf")
        done = subprocess.run(
            options.build, shell=True, cwd=clone, capture_output=True, check=False
        )
        if done.returncode:
            print(f"{commit:.8} does not build: {done.stderr.decode(errors='replace')[-300:]}")
            continue
        pages = read_pages(clone / options.output, options.base_url, selector)
        builds.append(Build(commit, datetime.fromisoformat(time), pages))
        if options.keep:
            shutil.copytree(clone / options.output, options.keep / commit[:8], dirs_exist_ok=True)
    return builds


def judge_changes(builds: list[Build], commit_times: set[datetime]) -> Counter[str]:
    """From each build to the next, whether a page's date moved when its content did."""
    verdicts: Counter[str] = Counter()
    for before, after in pairwise(builds):
        for url in sorted(before.pages.keys() & after.pages.keys()):
            old, new = before.pages[url], after.pages[url]
            changed, moved = old.content != new.content, old.lastmod != new.lastmod
            if not (changed or moved) or new.lastmod is None:
                continue
            moved = moved or new.lastmod == after.time == before.time  # as after a rebase
            verdict = "false" if not changed else "true" if moved else "missed"
            if new.lastmod not in commit_times:
                verdict += " (the author's date)"
            verdicts[verdict] += 1
            if not verdict.startswith("true"):
                print(f"{verdict}: {url} from {before.commit:.8} to {after.commit:.8}")
    return verdicts


def judge_dates(builds: list[Build], commit_times: set[datetime]) -> Counter[str]:
    """Each page's date in the last build, against the last build in which the page changed."""
    verdicts: Counter[str] = Counter()
    for url, (content, lastmod) in builds[-1].pages.items():
        since = len(builds) - 1
        while since and builds[since - 1].pages.get(url, Seen("", None)).content == content:
            since -= 1
        if lastmod is None:
            verdict = "undated"
        elif moment(lastmod) > builds[since].time:
            verdict = "late"
        elif lastmod not in commit_times:
            verdict = "the author's"
        else:  # of a page that never changed here, we know only that it is older
            verdict = "early" if since and moment(lastmod) < builds[since].time else "exact"
        verdicts[verdict] += 1
        if verdict in ("undated", "late", "early"):
            print(
                f"{verdict}: {url} has {lastmod}, and is the same since {builds[since].commit:.8}"
            )
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--build", required=True, help="the shell command that builds the site")
    parser.add_argument("--output", required=True, help="the folder that it builds into")
    parser.add_argument("--base-url", default="https://example.com/", help="the site's address")
    parser.add_argument("--commits", type=int, default=25)
    parser.add_argument("--paths", nargs="*", default=[], help="take only commits to these paths")
    parser.add_argument("--selector", help="where the main content is, if not in main or article")
    parser.add_argument("--keep", type=Path, help="a folder for each build, to study the misses")
    options = parser.parse_args()
    os.environ["PYTHONHASHSEED"] = "0"  # or some plugins build one commit in two ways

    with tempfile.TemporaryDirectory() as folder:
        git(Path(), "clone", "--quiet", options.repository, folder)
        times = set(map(datetime.fromisoformat, git(Path(folder), "log", "--format=%cI").split()))
        builds = build_commits(Path(folder), options)
    if len(builds) < 2:
        raise SystemExit("fewer than two commits could be built")
    changes, dates = judge_changes(builds, times), judge_dates(builds, times)
    for title, verdicts in ((f"Changes in {len(builds)} builds", changes), ("Pages", dates)):
        print(f"{title}: " + ", ".join(f"{n} {verdict}" for verdict, n in verdicts.most_common()))


if __name__ == "__main__":
    main()
