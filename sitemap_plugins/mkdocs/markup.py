"""Which directives a build obeys, from the settings of its extensions and plugins."""

import glob
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.utils.yaml import RelativeDirPlaceholder
from pathspec import GitIgnoreSpec

from sitemapsmith.dating.includes import PAGE_FOLDER, Markup


def markup_of(config: MkDocsConfig) -> Markup:
    """The forms of directive in a site's pages, and where their paths start."""
    names = (name for name in config.markdown_extensions if isinstance(name, str))
    extensions = {name: _with_fixed_paths(config, name) for name in names}
    markup = Markup.of_markdown(extensions, Path.cwd())
    plugins: dict[str, Any] = {n: getattr(p, "config", None) for n, p in config.plugins.items()}
    docs = Path(config.docs_dir)

    if (settings := plugins.get("include-markdown")) is not None:
        renamed = settings.get("directives") or {}
        markup = replace(
            markup,
            include_markdown=[docs],
            include_tags=(settings["opening_tag"], settings["closing_tag"]),
            include_names=[renamed.get(name, name) for name in markup.include_names],
        )
    if (settings := plugins.get("macros", plugins.get("markdownextradata"))) is not None:
        markup = replace(
            markup,
            jinja=[Path(settings.get("include_dir") or docs).absolute()],
            jinja_tags=(
                settings.get("j2_block_start_string") or "{%",
                settings.get("j2_block_end_string") or "%}",
            ),
        )
        if not settings.get("render_by_default", True):
            forced = GitIgnoreSpec.from_lines(settings.get("force_render_paths", "").splitlines())
            markup = replace(markup, is_template=forced.match_file)
    if (settings := plugins.get("mkdocstrings")) is not None:
        project = Path(config.config_file_path or "").absolute().parent
        handler = settings["handlers"].get("python") or {}
        patterns = handler.get("paths") or ["."]
        paths = (path for p in patterns for path in glob.glob(p, root_dir=project))  # noqa: PTH207
        markup = replace(markup, python=[(project / path).resolve() for path in paths] or [project])
    return markup


def _with_fixed_paths(config: MkDocsConfig, extension: str) -> Mapping[str, Any]:
    """An extension's settings. A bare `!relative` has a value only while a page is rendered."""
    base = config.mdx_configs.get(extension, {}).get("base_path", ".")
    paths = base if isinstance(base, list | tuple) else [base]
    fixed = [PAGE_FOLDER if isinstance(path, RelativeDirPlaceholder) else path for path in paths]
    return {"base_path": fixed}
