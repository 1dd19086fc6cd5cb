"""Makes small projects and their git histories."""

import os
import subprocess
from datetime import datetime
from pathlib import Path
from textwrap import dedent

from tests.support import BASE, all_entries


def write(root, files):
    for name, text in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return Path(root)


def noon(day):
    return f"{day}T12:00:00Z"


def touch(path, day):
    os.utime(path, (datetime.fromisoformat(noon(day)).timestamp(),) * 2)


def html(body="Text", head=""):
    return f"<!doctype html><html><head><title>T</title>{head}</head><body>{body}</body></html>"


def listed(folder, field="lastmod", base=BASE):
    """One field of each page under the index in a folder, by the page's path."""
    entries = all_entries(Path(folder, "sitemap_index.xml"))
    pages = {entry["loc"].removeprefix(base): entry.get(field) for entry in entries}
    assert len(pages) == len(entries)
    return pages


def hreflangs(root):
    """The translations in a parsed sitemap, by the page's path."""
    return {
        url.findtext("{*}loc").removeprefix(BASE): {
            link.get("hreflang"): link.get("href").removeprefix(BASE) for link in links
        }
        for url in root.iterfind("{*}url")
        if (links := url.findall("{*}link"))
    }


class Repository:
    def __init__(self, path, *, init=True):
        self.path = Path(path)
        if init:
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "--initial-branch=main")

    def git(self, *arguments, day="2020-01-01", stdin=None):
        environment = {
            **os.environ,
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_DATE": "2001-01-01T00:00:00Z",
            "GIT_COMMITTER_DATE": noon(day),
        }
        settings = ["user.name=A", "user.email=a@example.com", "protocol.file.allow=always"]
        command = ["git", *(part for setting in settings for part in ("-c", setting)), *arguments]
        done = subprocess.run(
            command, cwd=self.path, env=environment, input=stdin, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    def commit(self, day, files=None):
        write(self.path, files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", day, day=day)

    def clone(self, path, *options):
        self.git("clone", *options, self.path.as_uri(), str(path))
        return Repository(path, init=False)
