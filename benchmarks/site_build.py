"""What the plugin adds to a Material build, beside git-revision-date-localized.

python benchmarks/site_build.py [--pages 1000] [--commits 300] [--rounds 3] [--full-nav]

The last row is a small site in a long history: 100 pages, and 30,000 commits.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from harness import Cost, added, compare, measure

# Two builds differ by a few percent from noise alone, so this runs MkDocs with a stopwatch on the
# plugin's import and on each of its hooks, git included. The last step dates the pages and writes.
TIMED_MKDOCS = """
import collections, functools, importlib, resource, sys, time

# Every build imports these before it loads our plugin.
import material.plugins.search.plugin
import mkdocs.__main__, mkdocs.commands.build, mkdocs.config.defaults

spent = collections.Counter()

def timed(function, clock=time.process_time):
    @functools.wraps(function)
    def run(*arguments, **keywords):
        start = clock()
        result = function(*arguments, **keywords)
        spent[function.__name__] += clock() - start
        return result
    return run

plugin = timed(importlib.import_module)("sitemap_plugins.mkdocs.plugin").SitemapPlugin
for name in [name for name in vars(plugin) if name.startswith("on_")]:
    # A page's hook never waits, and reading the CPU clock would take longer than the hook does.
    clock = time.perf_counter if name.startswith("on_page_") else time.process_time
    setattr(plugin, name, timed(getattr(plugin, name), clock))
mkdocs.__main__.cli(standalone_mode=False)
git = resource.getrusage(resource.RUSAGE_CHILDREN)  # the build starts nothing else
rest = time.process_time() - spent.total()
for part, seconds in {"all": spent.total(), "step": spent["on_post_build"]}.items():
    with open(f"{sys.argv[-1]}.{part}", "a") as file:
        print((seconds + git.ru_utime + git.ru_stime) / rest, file=file)
"""


def page_text(draw: random.Random, number: int, included: str = "") -> str:
    def words(count: int) -> str:
        return " ".join("".join(draw.choices("aeioustrnlmdk", k=6)) for _ in range(count))

    parts = [f"# Page {number}"]
    if included:
        parts.append(f'--8<-- "{included}"')
    for _ in range(4):
        parts += [f"## {words(3)}", f"{words(60)} [Home](../index.md).", f"- {words(8)}\n" * 3]
    return "\n\n".join(parts)


def make_site(root: Path, pages: int, commits: int, code_commits: int = 0) -> None:
    """A repository whose first commit adds every file, and whose others edit three each.

    Every tenth page includes a snippet of its own, which includes one that they share.
    Between these commits, `code_commits` more each edit one of 2,000 files outside the docs.
    """
    draw = random.Random(2026)
    names = [f"docs/part-{number // 25}/page-{number}.md" for number in range(pages - 1)]
    includes = {name: name.replace("docs/", "snippets/") for name in names[::10]}
    includes |= dict.fromkeys(includes.values(), "snippets/shared.md")
    names = list(dict.fromkeys([*names, *includes.values()]))
    stream = []
    for commit in range(commits):
        stream += [
            "commit refs/heads/main",
            f"committer A <a@example.com> {1_600_000_000 + commit * 86_400} +0000",
            "data 0",
        ]
        edited = draw.sample(names, 3) if commit else names
        texts = {name: page_text(draw, commit, includes.get(name, "")) for name in edited}
        if commit == 0:
            texts["docs/index.md"] = "# Home"
        for name, text in texts.items():
            stream += [f"M 644 inline {name}", f"data {len(text)}", text]
        for number in range(code_commits // commits):
            time = 1_600_000_000 + commit * 86_400 + number
            stream += [
                "commit refs/heads/main",
                f"committer A <a@example.com> {time} +0000",
                "data 0",
            ]
            name, text = f"src/{draw.randrange(40)}/{draw.randrange(50)}.py", f"time = {time}"
            stream += [f"M 644 inline {name}", f"data {len(text)}", text]
    git = partial(subprocess.run, cwd=root, check=True)
    git(["git", "init", "--quiet", "--initial-branch=main"])
    git(["git", "fast-import", "--quiet"], input="\n".join([*stream, ""]).encode())
    git(["git", "reset", "--quiet", "--hard"])


def build(config: Path) -> Cost:
    program = ["-c", TIMED_MKDOCS] if "sitemapsmith" in config.read_text() else ["-m", "mkdocs"]
    return measure(sys.executable, *program, "-q", "build", "-f", config, cwd=config.parent)


def report(plugins: dict[str, list[object]], rounds: int, features: list[str], *size: int) -> None:
    """Build a site of this size with each list of plugins. The first list is the baseline."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        make_site(root, *size)
        configs = {name: root / f"{number}.yml" for number, name in enumerate(plugins)}
        for name, path in configs.items():
            settings = {
                "site_name": "Benchmark",
                "site_url": "https://example.com/",
                "theme": {"name": "material", "features": features},
                "plugins": ["search", *plugins[name]],
                "markdown_extensions": ["pymdownx.snippets"],
            }
            path.write_text(json.dumps(settings))
        costs = compare({name: partial(build, p) for name, p in configs.items()}, rounds)
        for name, cost in list(costs.items())[1:]:
            print(f"{name}: {cost.cpu / costs['no plugin'].cpu:.3f}x the CPU of no plugin")
            if name.startswith("sitemapsmith"):
                print(f"  the whole plugin: {added(Path(f'{configs[name]}.all'))}")
                print(f"  its last step alone: {added(Path(f'{configs[name]}.step'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--full-nav", action="store_true", help="link every page from every page")
    parser.add_argument("--quick", action="store_true", help="time only the plugin's defaults")
    options = parser.parse_args()
    os.environ["NO_MKDOCS_2_WARNING"] = "1"  # or Material prints a banner for each build
    features = [] if options.full_nav else ["navigation.prune"]

    plugins: dict[str, list[object]] = {"no plugin": [], "sitemapsmith": ["sitemapsmith"]}
    if not options.quick:
        plugins["sitemapsmith with track"] = [{"sitemapsmith": {"track": "fingerprints.txt"}}]
        plugins["sitemapsmith with show_dates"] = [{"sitemapsmith": {"show_dates": True}}]
        if find_spec("mkdocs_git_revision_date_localized_plugin"):
            plugins["git-revision-date-localized"] = ["git-revision-date-localized"]
        else:
            print("for the peer: pip install mkdocs-git-revision-date-localized-plugin")
    report(plugins, options.rounds, features, options.pages, options.commits)

    # So few edits leave some pages as the first commit added them, so git walks all the way.
    long_history = {"no plugin": [], "sitemapsmith in 30,000 commits": ["sitemapsmith"]}
    report(long_history, options.rounds, features, 100, 50, 29_950)


if __name__ == "__main__":
    main()
