"""Reads a source's YAML or TOML front matter, and translates Hugo's and Jekyll's keys to ours."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sitemapsmith.messages import printable

MAX_CHARACTERS = 1_000_000

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^#[ \t]+([^\n{]+)", re.MULTILINE)  # up to attributes such as {#id}
# How Jekyll and Eleventy make a listing: with a loop over posts, or with a layout that has one.
_LISTS_POSTS = re.compile(
    r"\{%-?\s*(?:for\s+\w+\s+in|assign\s+\w+\s*=)\s*"
    r"(?:site\.(?:posts|tags|categories)|paginator|collections)\b"
    r"|\nlayout: *[\"']?(?:home|blog|posts|archives?|tags?|category|categories)\b"
)
_LONGEST_FOR_LIBYAML = 4_000  # it is ten times as fast, but deep nesting overflows its stack
_KEPT = (
    *("title", "slug", "url", "permalink"),  # these tell which page the file is the source of
    *("sitemap", "draft", "private", "noindex", "robots", "priority", "changefreq"),
    *("lastmod", "modified", "updated", "date", "sources", "render_macros"),
)
_SYNONYMS = {
    "last_modified_at": "lastmod",
    "publishdate": "date",
    "pubdate": "date",
    "published": "date",
}
_YES, _NO = ("true", "yes", "on"), ("false", "no", "off")


def read_front_matter(path: Path, inherited: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
    """The keys that bear on a sitemap, laid over `inherited`, and a message if there is a fault.

    A `.yml` file is front matter throughout. A page with no `title` gets that of its heading, and
    one that is there to show others gets the key `is_listing`.
    """
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS)
        if path.suffix == ".yml":
            return _laid_over(inherited, _translated(_filled(_yaml(text)))), ""
        block = _BLOCK.match(text)
        own = block and (tomllib.loads(block[2]) if block[1] == "+++" else _yaml(block[2]))
    except (OSError, ValueError, RecursionError) as error:
        problem = f"{path}: its front matter is ignored, as it cannot be read: {error}"
        return dict(inherited), printable(problem)
    meta = _laid_over(inherited, _translated(_filled(own)))
    if "title" not in meta and (heading := _HEADING.search(text, block.end() if block else 0)):
        meta["title"] = heading[1]
    if path.name.startswith("_index.") or ("date" not in meta and _LISTS_POSTS.search(text)):
        meta["is_listing"] = True
    return meta, ""


def _laid_over(inherited: Mapping[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Merge two sets of keys. Labels under `sitemap` do not undo an inherited `sitemap: false`."""
    meta = {**inherited, **own}
    if isinstance(own.get("sitemap"), Mapping) and (outer := inherited.get("sitemap")) is not None:
        if isinstance(outer, Mapping):
            meta["sitemap"] = {**outer, **own["sitemap"]}
        elif str(outer).lower() in _NO:
            meta["sitemap"] = False
    return meta


def _yaml(text: str) -> object:
    """Every value stays text, so that we judge dates and switches as we do elsewhere."""
    import yaml

    is_safe = yaml.__with_libyaml__ and len(text) <= _LONGEST_FOR_LIBYAML
    try:
        return yaml.load("\n" + text, yaml.CBaseLoader if is_safe else yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())[:200]) from None


def _translated(meta: dict[str, Any]) -> dict[str, Any]:
    meta = _filled(meta.get("params")) | meta  # where Hugo keeps the keys that it does not know
    if (published := str(meta.get("published")).lower()) in _YES + _NO:
        del meta["published"]
        if published in _NO:
            meta["draft"] = True
    for theirs, ours in _SYNONYMS.items():
        if theirs in meta:
            meta.setdefault(ours, meta[theirs])
    if isinstance(meta.get("sitemap"), Mapping):
        sitemap = _filled(meta["sitemap"])
        sitemap.pop("filename", None)
        if str(sitemap.get("priority")) in ("-1", "-1.0"):  # Hugo's way to give none
            del sitemap["priority"]
        switches = [str(sitemap.pop(key, "")).lower() for key in ("disable", "exclude")]
        meta["sitemap"] = False if any(switch in _YES for switch in switches) else sitemap
    return {key: meta[key] for key in _KEPT if key in meta}


def _filled(meta: object) -> dict[str, Any]:
    """The items that have a value, by their keys in lower case."""
    items = meta.items() if isinstance(meta, Mapping) else ()
    return {str(key).lower(): value for key, value in items if value not in ("", "~", "null")}
