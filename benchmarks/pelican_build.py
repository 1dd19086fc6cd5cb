"""What the Pelican plugin adds to a build, beside pelican-sitemap if that is installed.

python benchmarks/pelican_build.py [--articles 1000] [--rounds 3] [--earlier PYTHON]
"""

import argparse
import random
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from harness import added, compare, measure

SETTINGS = """
SITEURL = "https://blog.example.com"
AUTHOR = "Ann"
PATH = "content"
TIMEZONE = "UTC"
DEFAULT_PAGINATION = 10
"""

# Two builds differ by more than a plugin adds, from noise alone. So this runs Pelican with a
# stopwatch on the loading of plugins and on its signals, and counts git's time too.
TIMED_PELICAN = """
import resource, sys, time

import blinker, pelican

spent = 0.0

def timed(function):
    def run(*arguments, **keywords):
        global spent
        start = time.process_time()
        result = function(*arguments, **keywords)
        spent += time.process_time() - start
        return result
    return run

send, timed_send = blinker.Signal.send, timed(blinker.Signal.send)
blinker.Signal.send = lambda self, *a, **k: (timed_send if self.receivers else send)(self, *a, **k)
pelican.load_plugins = timed(pelican.load_plugins)
pelican.main(sys.argv[2:])
git = resource.getrusage(resource.RUSAGE_CHILDREN)  # the build starts nothing else
with open(sys.argv[1], "a") as file:
    print((spent + git.ru_utime + git.ru_stime) / (time.process_time() - spent), file=file)
"""


def make_blog(root: Path, articles: int) -> None:
    """Articles of 600 words with three tags each. A later commit edits every tenth."""
    draw = random.Random(2026)
    words = ["".join(draw.choices("aeioubdfgklmnprst", k=draw.randint(2, 9))) for _ in range(5_000)]
    files = [root / f"content/post-{number}.md" for number in range(articles)]
    (root / "content").mkdir()
    (root / "pelicanconf.py").write_text(SETTINGS)
    for number, file in enumerate(files):
        tags = ", ".join(draw.sample(words[: articles // 10 + 3], 3))
        text = "\n\n".join(" ".join(draw.choices(words, k=60)) for _ in range(10))
        day = date(2025, 1, 1) - timedelta(days=number)
        file.write_text(f"Title: Post {number}\nDate: {day}\nTags: {tags}\n\n{text}\n")

    def git(*arguments: str) -> None:
        author = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
        subprocess.run(["git", *author, *arguments], cwd=root, check=True, capture_output=True)

    git("init")
    git("add", ".")
    git("commit", "--message", "Import")
    for file in files[::10]:
        file.write_text(file.read_text() + "\nAn afterthought.\n")
    git("commit", "--all", "--message", "Edit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--earlier", metavar="PYTHON", help="one that has an earlier release")
    options = parser.parse_args()
    plugins = {"ours": (sys.executable, "sitemapsmith")}
    if find_spec("pelican.plugins.sitemap"):
        plugins["pelican-sitemap"] = sys.executable, "sitemap"
    if options.earlier:
        plugins["the earlier release"] = options.earlier, "sitemapsmith"

    with tempfile.TemporaryDirectory() as folder:
        make_blog(Path(folder), options.articles)
        runs = {}
        for name, (python, plugin) in plugins.items():
            flags = ["--delete-output-directory", "--fatal=errors", "-e", f'PLUGINS=["{plugin}"]']
            runs[name] = partial(measure, python, "-c", TIMED_PELICAN, name, *flags, cwd=folder)
        for name in compare(runs, options.rounds):
            print(f"{name}: {added(Path(folder, name))}")


if __name__ == "__main__":
    main()
