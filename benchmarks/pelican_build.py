"""What the Pelican plugin adds to a build, beside pelican-sitemap, which must be installed.

python benchmarks/pelican_build.py [--articles 1000] [--rounds 3]
"""

import argparse
import random
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from harness import compare, measure

SETTINGS = """
SITEURL = "https://blog.example.com"
AUTHOR = "Ann"
PATH = "content"
TIMEZONE = "UTC"
DEFAULT_PAGINATION = 10
"""
PLUGINS = {"no plugin": "[]", "pelican-sitemap": '["sitemap"]', "ours": '["sitemapsmith"]'}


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
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        make_blog(Path(folder), options.articles)
        build = [sys.executable, "-m", "pelican", "--delete-output-directory", "--fatal", "errors"]
        runs = {
            name: partial(measure, *build, "-e", f"PLUGINS={plugins}", cwd=folder)
            for name, plugins in PLUGINS.items()
        }
        plain, peer, ours = compare(runs, options.rounds).values()
    print(
        f"the build takes {ours.cpu / plain.cpu:.2f}x the CPU with ours, "
        f"and {peer.cpu / plain.cpu:.2f}x with pelican-sitemap"
    )


if __name__ == "__main__":
    main()
