"""The INI file that says which files date which URL."""

import configparser
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.cleaning.urls import is_web_url
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import quoted

# A quote counts only at the start of a value, so O'Brien.html needs none. No backslash escapes.
# Comments are cut here, since configparser would cut them inside quotes too.
_VALUE = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|[#;].*|(\S+)""")
_URL_KEYS = ("file", "directory", "exclude")


class UrlSources(NamedTuple):
    """The files and folders that give one URL its date."""

    url: str
    files: list[Path]
    directories: list[Path]
    excluded: list[Path]


class Config(NamedTuple):
    """A checked configuration: every path in it exists, but perhaps `output`."""

    input: Path
    output: Path
    urls: list[UrlSources]


def read_config(path: Path, encoding: str) -> Config:
    """Read and check the INI file."""
    ends: dict[str, Path] = {}
    urls = []
    for name, keys in _sections(path, encoding).items():
        where, end = f"{path}: [{name}]", name.strip().lower()
        is_url = is_web_url(end)
        if not is_url and (end not in ("input", "output") or end in ends):
            raise ConfigError(f"{where} must be the one [input], the one [output], or a full URL")
        allowed = _URL_KEYS if is_url else ("file",)
        for key in keys.keys() - allowed:
            raise ConfigError(
                f"{where} has the unknown key {quoted(key)}; use {', '.join(allowed)}"
            )
        if is_url:
            paths = [_paths(keys.get(key, ""), key, where, path.parent) for key in _URL_KEYS]
            urls.append(UrlSources(name.strip(), *paths))
        elif file := " ".join(_values(keys.get("file", ""))):
            ends[end] = _path(file, path.parent)
    if "input" not in ends:
        raise ConfigError(f'{path} names no sitemap; add [input] with "file = sitemap.xml"')
    if not ends["input"].is_file():
        raise ConfigError(f"{path}: [input] file {ends['input']} does not exist; correct the path")
    if "output" in ends and ends["output"].suffix.lower() in (".html", ".htm", ".ini"):
        raise ConfigError(f"{path}: [output] file {ends['output']} must name a sitemap")
    return Config(ends["input"], ends.get("output", ends["input"]), urls)


def _sections(path: Path, encoding: str) -> Mapping[str, Mapping[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    try:
        parser.read_string(path.read_text(encoding).removeprefix("\ufeff"), str(path))
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
    except (UnicodeError, LookupError):
        raise ConfigError(
            f"{path}: the text is not {encoding}; pass `encoding`, such as cp1252 or utf-16"
        ) from None
    except configparser.Error as error:
        raise ConfigError(
            f"{' '.join(str(error).split())}; each [section] and key must stand once, "
            "and further lines of a value must be indented"
        ) from None
    return {name: parser[name] for name in parser.sections()}


def _values(text: str) -> list[str]:
    return list(filter(None, map("".join, _VALUE.findall(text))))


def _paths(value: str, key: str, where: str, folder: Path) -> list[Path]:
    paths = []
    for typed in _values(value):
        path = _path(typed, folder)
        if not path.exists():
            raise ConfigError(
                f"{where} {key} {quoted(typed)} does not exist in {folder.resolve()}; "
                "separate paths with spaces, and put quotes around one that has a space"
            )
        if key != "exclude" and path.is_dir() != (key == "directory"):
            other = "directory" if key == "file" else "file"
            raise ConfigError(f"{where} {key} {quoted(typed)} is a {other}; list it under {other}")
        paths.append(path)
    return paths


def _path(typed: str, folder: Path) -> Path:
    """A relative path that was typed on Windows works elsewhere too."""
    path = folder / os.path.expanduser(typed)  # noqa: PTH111 - Path's raises on "~old.html"
    return path if path.exists() or "\\" not in typed else folder / typed.replace("\\", "/")
