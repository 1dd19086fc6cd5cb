"""The values in a site's configuration file that a page shows, such as its title or a version."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sitemapsmith.pages.page import Page, View

_SHORTEST = 3  # characters; a shorter value is on many pages by chance


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting(View):
    """A `value` under nested `keys`. That a page takes it from there is only likely."""

    keys: tuple[str, ...]
    value: str
    needs_proof = True

    def __str__(self) -> str:
        return f"{'.'.join(self.keys)} in {self.file}"

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether the value is new. To move it from another key changes nothing."""
        before = _values(self.text(old), self.file.suffix)
        if self.keys in before:
            return before[self.keys] != self.value
        return bool(before) and self.value not in before.values()


class Settings:
    """The values in a site's configuration `files`."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._by_value = defaultdict(list)
        for file in files:
            for keys, value in _values(View(file).read(), file.suffix).items():
                if len(value) >= _SHORTEST:
                    self._by_value[value].append(Setting(file, keys=keys, value=value))

    def shown_on(self, page: Page, title: str) -> Iterator[Setting]:
        """Those that are a page's title, or are in its text, and that its sources do not give."""
        values = [value for value in self._by_value if value in page.not_in_source]
        sources = "\n".join(view.read() for view in page.views) if values else ""
        values = [value for value in values if value not in sources]
        if title in self._by_value and title != page.meta.get("title"):
            values.append(title)
        for value in values:
            # Of several keys with one value, it is the one for this page's language or section.
            steps, settings = set(page.url.split("/")), self._by_value[value]
            yield max(settings, key=lambda each: (len(steps & set(each.keys)), -len(each.keys)))


@lru_cache(maxsize=8)
def _values(text: str, suffix: str) -> dict[tuple[str, ...], str]:
    """Each text in a TOML or YAML file by its keys, but for those in lists, such as menus."""
    import tomllib

    import yaml

    try:
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        return dict(_leaves(tomllib.loads(text) if suffix == ".toml" else yaml.load(text, loader)))
    except (ValueError, RecursionError, yaml.YAMLError):
        return {}


def _leaves(tree: object, *keys: str) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(tree, Mapping):
        for key, branch in tree.items():
            yield from _leaves(branch, *keys, key.lower())
    elif isinstance(tree, str):
        yield keys, tree.strip()
