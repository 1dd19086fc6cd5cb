"""The values in a site's configuration file that a page shows, such as its title or a version."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sitemapsmith.dating.views import variables
from sitemapsmith.pages.page import Page, View


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting(View):
    """A `value` under nested `keys`. That a page takes it from there is only likely."""

    keys: tuple[str, ...]
    value: str
    needs_proof = True
    part = "a value in "

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether the value is new. To move it from another key changes nothing."""
        before = _values(self.text(old), self.file.suffix)
        earlier = [before[self.keys]] if self.keys in before else before.values()
        return bool(earlier) and self.value not in earlier


def read_settings(files: Sequence[Path]) -> list[Setting]:
    """Every setting in the files."""
    values = {file: _values(View(file).read(), file.suffix).items() for file in files}
    return [Setting(file, keys=keys, value=text) for file in files for keys, text in values[file]]


def shown_settings(settings: list[Setting], page: Page, title: str, source: str) -> list[Setting]:
    """Those that are a page's `title`, or that its `source` names and its text has.

    Other values on a page, such as those in a menu, are its theme's.
    """
    names = variables(source)
    shown = [each for each in settings if each.keys[-1] in names and each.value in page.text]
    shown += (each for each in settings if each.value == title != page.meta.get("title"))
    # Of several keys with one value, it is the one for this page's language or section.
    steps = set(page.url.lower().split("/"))
    shown.sort(key=lambda setting: (len(steps.intersection(setting.keys)), -len(setting.keys)))
    return list({setting.value: setting for setting in shown}.values())


@lru_cache(maxsize=8)
def _values(text: str, suffix: str) -> dict[tuple[str, ...], str]:
    """Each value in a TOML or YAML file by its keys, but for those in lists."""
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
    elif keys and not isinstance(tree, list) and (value := str(tree).strip()):
        yield keys, value
