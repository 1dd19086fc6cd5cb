"""Compares the listed URLs with a built folder: its pages and its robots.txt."""

import logging
import os
import sqlite3
from dataclasses import replace
from pathlib import Path

from sitemapsmith.cleaning.urls import folder_of, origin, path_reference
from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.commands.check.markup import Fault
from sitemapsmith.errors import InputError
from sitemapsmith.messages import quoted
from sitemapsmith.pages.folder import BuiltFolder, default_version, is_html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion, is_blocked
from sitemapsmith.site.left_out import is_expected, name_hash
from sitemapsmith.sitemaps.local import Disk, likely_addresses
from sitemapsmith.web.robots import Robots

log = logging.getLogger(__name__)

# By the kind of an `Omission`. A page of any other kind may be listed or not.
_OMISSION_CODES = {
    "noindex": "page-noindex",
    "redirect": "page-redirect",
    "duplicate": "page-canonical",
    "excluded": "page-unwanted",
}
_TRIED_URLS = 99


def check_folder(audit: Audit, checked: CheckedSet, disk: Disk, base_url: str | None) -> None:
    """Find the listed pages that are missing or unfit, and the fit ones that are not listed."""
    if checked.scope is None:
        return
    if folder := _served_folder(audit, disk.path, base_url):
        current = _current_version(folder)
        robots = current.robots()
        _judge_listed(audit, folder)
        _find_unlisted(audit, checked, current, robots)
        checked.has_pages = True
    else:
        folder = BuiltFolder(disk.path, disk.public_url or checked.scope.base_url)
        _note_unmatched(audit, checked, folder)
        robots = _robots_without_pages(audit, folder, origin(checked.scope.base_url))
    if robots:
        _apply_robots(audit, checked, folder, robots)


def page_fault(inclusion: Inclusion, page: Page) -> Fault | None:
    """Why a listed page should not be listed, if there is a reason."""
    omission = inclusion.omission(page)
    if omission and omission.kind in _OMISSION_CODES:
        return _OMISSION_CODES[omission.kind], omission.reason
    return None


def common_folder(db: sqlite3.Connection) -> str:
    """The deepest folder that holds every URL, or "" if there are none."""
    [ends] = db.execute("SELECT coalesce(min(loc), ''), coalesce(max(loc), '') FROM urls")
    return folder_of(os.path.commonprefix(ends))  # noqa: RUF071 - by character is meant


def _served_folder(audit: Audit, path: Path, base_url: str | None) -> BuiltFolder | None:
    """The folder, at the base URL under which it holds most of the pages, unless it holds none."""
    found = likely_addresses(
        [url for url, _, _ in audit.sample(_TRIED_URLS)],
        lambda base, url: base_url in (None, base) and BuiltFolder(path, base).find(url),
    )
    return BuiltFolder(path, found[0][0]) if found else None


def _note_unmatched(audit: Audit, checked: CheckedSet, folder: BuiltFolder) -> None:
    """A folder of sitemaps for a program's pages is fine. A folder of other pages is not."""
    inclusion = Inclusion(folder.base_url)
    # A canonical link elsewhere excuses no page here, since the folder's own URL is a guess.
    pages = (replace(page, canonical=None) for page, _ in folder.pages())
    if page := next((page for page in pages if not inclusion.omission(page)), None):
        message = f"{folder.path} holds pages, such as {quoted(page.name)}, but no listed one"
        audit.note_of_set("folder-unchecked", checked, message)
    else:
        log.info("%s holds none of the listed pages, so only its sitemaps are checked", folder.path)


def _judge_listed(audit: Audit, folder: BuiltFolder) -> None:
    inclusion = Inclusion(folder.base_url)
    for url, file, line in audit.sample():
        audit.pages += 1
        if not (found := folder.find(url)):
            message = f"it has no file in {folder.path}"
            audit.note("page-missing", url, file, line, message)
        elif is_html(found.name):
            audit.db.execute("INSERT OR IGNORE INTO served VALUES (?)", (_key(found),))
            folder.read(page := folder.page(found.relative_to(folder.path).as_posix()))
            if fault := page_fault(inclusion, replace(page, url=url)):
                audit.note(fault[0], url, file, line, fault[1])


def _find_unlisted(
    audit: Audit, checked: CheckedSet, folder: BuiltFolder, robots: Robots | None
) -> None:
    if not checked.is_whole:
        if not audit.findings.total("error"):  # the user ignores the error that says so
            message = "part of the set was not read, so pages that it omits were not looked for"
            audit.note_of_set("folder-unchecked", checked, message)
        return
    for name in filter(is_html, folder.names()):
        path = folder.path / name
        is_listed = audit.db.execute(
            "SELECT 1 FROM served WHERE path = ?", (_key(path),)
        ).fetchone()
        if is_listed or name_hash(name) in checked.left_out:
            continue
        if is_expected(folder, name, robots):
            url = folder.url(name)
            audit.findings.add(
                "page-unlisted", str(path), 1, f"{quoted(url)} is in no sitemap", url
            )


def _current_version(folder: BuiltFolder) -> BuiltFolder:
    """Of a versioned site, only the default version's pages are expected in the sitemap."""
    try:
        return default_version(folder) or folder
    except InputError:
        return folder


def _robots_without_pages(audit: Audit, folder: BuiltFolder, site: str) -> Robots | None:
    """As `BuiltFolder.robots`, for a folder whose pages a program serves."""
    path = folder.path / "robots.txt"
    if folder.base_url != site or not path.is_file():
        return None
    robots = Robots.from_file(path, site + path.name)
    if all(is_blocked(url, robots) for url, _, _ in audit.sample()):
        log.info("%s blocks every page, as on a staging site, so it is not applied", path)
        return None
    return robots


def _apply_robots(audit: Audit, checked: CheckedSet, folder: BuiltFolder, robots: Robots) -> None:
    for file in audit.files[checked.first_file :]:
        url = folder.base_url + path_reference(Path(os.path.relpath(file.name, folder.path)))
        if is_blocked(url, robots):
            audit.findings.add("sitemap-blocked", file.name, 1, f"robots.txt blocks {quoted(url)}")
    for url, at, line in audit.sample():
        if is_blocked(url, robots):
            audit.note("page-blocked", url, at, line, "robots.txt blocks it")


def _key(path: Path) -> bytes:
    """The same through any link, such as the `latest` of a versioned site."""
    return os.fsencode(os.path.realpath(path))
