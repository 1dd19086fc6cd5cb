"""Runs the real generators in this process, through their command lines."""

import locale
import logging
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path

import pelican
import yaml
from blinker import Signal
from click.testing import CliRunner
from mkdocs.__main__ import cli
from mkdocs.config.defaults import MkDocsConfig

from tests.projects import write
from tests.support import BASE

# Importing Pelican makes every later logger drop repeated messages, in other tests too.
logging.setLoggerClass(logging.Logger)
logging.getLogger().__class__ = logging.RootLogger

MATERIAL = {"name": "material", "font": False}

BARE_MKDOCS_THEME = {
    "theme/main.html": """
        <html><head><title>{{ page.title }}</title>
        <link rel="canonical" href="{{ page.canonical_url }}"></head>
        <body><nav>{% for item in nav %}{{ item.title }}{% endfor %}</nav>
        <main>{{ page.content }}</main></body></html>
        """
}


@contextmanager
def logged(name):
    """The messages of a logger, in a list that fills as they come."""
    logger, messages = logging.getLogger(name), []
    handler = logging.Handler()
    handler.emit = lambda record: messages.append(f"{record.levelname} {record.getMessage()}")
    before = logger.level, logger.propagate, logger.handlers
    logger.handlers = [handler]
    try:
        yield messages
    finally:
        level, logger.propagate, logger.handlers = before
        logger.setLevel(level)


def mkdocs_project(root, files, options=None, *, plugins=(), **config):
    """Write a project. Unless it names a theme, it gets one that builds in no time."""
    config = {
        "site_name": "Test",
        "site_url": BASE,
        "theme": {"name": None, "custom_dir": "theme"},
        "plugins": [{"sitemapsmith": options or {}}, *plugins],
        **config,
    }
    settings = yaml.safe_dump(config, sort_keys=False)
    return write(root, {"mkdocs.yml": settings, **BARE_MKDOCS_THEME, **files})


def mkdocs_build(root, *flags, exit_code=0):
    """Build into `root/site`, and give the log."""
    MkDocsConfig.plugins.plugin_cache.clear()  # as in a new process
    with chdir(root), logged("mkdocs") as messages:
        result = CliRunner().invoke(cli, ["build", *flags], catch_exceptions=False)
    log = "\n".join([*messages, result.output])
    assert result.exit_code == exit_code, log
    return log


def pelican_project(root, files, **settings):
    settings = {
        "SITEURL": BASE.rstrip("/"),
        "PATH": "content",
        "TIMEZONE": "UTC",
        "THEME": "simple",
        "AUTHOR": "Ann",
        "FEED_ALL_ATOM": None,
        "CATEGORY_FEED_ATOM": None,
        "AUTHOR_FEED_ATOM": None,
        "AUTHOR_FEED_RSS": None,
        "TRANSLATION_FEED_ATOM": None,
        "PLUGINS": ["sitemapsmith"],
        **settings,
    }
    text = "".join(f"{name} = {value!r}\n" for name, value in settings.items())
    return write(root, {"pelicanconf.py": text, **files})


def pelican_build(root, *flags):
    """Build into `root/output` from another folder, and give the log."""
    root, before = Path(root), locale.setlocale(locale.LC_ALL)
    arguments = ["-s", str(root / "pelicanconf.py"), "-o", str(root / "output"), *flags]
    with logged("pelican") as messages, logged(None):
        try:
            pelican.main(arguments)
        finally:
            locale.setlocale(locale.LC_ALL, before)
            for signal in vars(pelican.signals).values():  # or its plugins join the next build
                if isinstance(signal, Signal):
                    for receiver in list(signal.receivers_for(Signal.ANY)):
                        signal.disconnect(receiver)
    return "\n".join(messages)


def command(root, *arguments):
    """Run a Python module in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
