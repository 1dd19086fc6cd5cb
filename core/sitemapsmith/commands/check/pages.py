"""Compares the listed URLs with a built folder: its pages and its robots.txt."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitemapsmith.cleaning.urls import origin, path_reference
from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.commands.check.findings import Fault
from sitemapsmith.errors import InputError
from sitemapsmith.messages import quoted
from sitemapsmith.pages.folder import BuiltFolder, default_version, is_html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.site.left_out import is_expected
from sitemapsmith.sitemaps.local import Disk, likely_addresses
from sitemapsmith.web.robots import Robots, robots_to_apply

log = logging.getLogger(__name__)

# By the kind of an `Omission`. A page of any other kind may be listed or not.
_OMISSION_CODES = {
    "noindex": "page-noindex",
    "redirect": "page-redirect",
    "duplicate": "page-canonical",
    "excluded": "page-unwanted",
}
_TRIED_URLS = 99


def check_folder(audit: Audit, checked: CheckedSet, disk: Disk) -> None:
    """Find the listed pages that should not be listed, and the unlisted ones that should."""
    if not checked.scope.base_url:
        return
    base_url = checked.scope.base_url if audit.settings.base_url else None
    found = likely_addresses(
        [listing.url for listing in audit.listings(_TRIED_URLS)],
        lambda base, url: base_url in (None, base) and BuiltFolder(disk.path, base).find(url),
    )
    if found:
        current = folder = BuiltFolder(disk.path, found[0][0])
        with suppress(InputError):  # of a versioned site, only the default version must be listed
            current = default_version(folder) or folder
        robots = current.robots()
        _judge_listed(audit, folder)
        _find_unlisted(audit, checked, current, robots)
        checked.has_pages = True
    else:
        folder = BuiltFolder(disk.path, disk.public_url or checked.scope.base_url)
        _note_unmatched(audit, checked, folder)
        robots = None
        if folder.base_url == origin(checked.scope.base_url):
            urls = (listing.url for listing in audit.listings())
            robots = robots_to_apply(folder.path / "robots.txt", folder.base_url, urls)
    if robots:
        _apply_robots(audit, checked, folder, robots)


def page_fault(inclusion: Inclusion, page: Page) -> Fault | None:
    """Why a listed page should not be listed, if there is a reason."""
    omission = inclusion.omission(page)
    if omission and omission.kind in _OMISSION_CODES:
        return _OMISSION_CODES[omission.kind], omission.reason
    return None


def _note_unmatched(audit: Audit, checked: CheckedSet, folder: BuiltFolder) -> None:
    """A folder of sitemaps for a program's pages is fine. A folder of other pages is not."""
    inclusion = Inclusion(folder.base_url)
    # Canonical links are ignored here, since the folder's own URL is only a guess.
    pages = (replace(page, canonical=None) for page, _ in folder.pages())
    if page := next((page for page in pages if not inclusion.omission(page)), None):
        message = f"{folder.path} holds pages, such as {quoted(page.name)}, but no listed one"
        audit.note_of_set("folder-unchecked", message)
    else:
        log.info("%s holds none of the listed pages, so only its sitemaps are checked", folder.path)


def _judge_listed(audit: Audit, folder: BuiltFolder) -> None:
    inclusion = Inclusion(folder.base_url)
    for listing in audit.listings():
        audit.pages += 1
        if not (found := folder.find(listing.url)):
            audit.note("page-missing", listing, f"it has no file in {folder.path}")
        elif is_html(found.name):
            audit.db.execute("INSERT OR IGNORE INTO served VALUES (?)", (_key(found),))
            folder.read(page := folder.page(found.relative_to(folder.path).as_posix()))
            if fault := page_fault(inclusion, replace(page, url=listing.url)):
                audit.note(fault[0], listing, fault[1])


def _find_unlisted(
    audit: Audit, checked: CheckedSet, folder: BuiltFolder, robots: Robots | None
) -> None:
    if not checked.is_whole:
        if not audit.total("error"):  # the user ignores the error that says so
            message = "part of the set was not read, so pages that it omits were not looked for"
            audit.note_of_set("folder-unchecked", message)
        return
    is_served = "SELECT 1 FROM served WHERE path = ?"
    unlisted = [
        name
        for name in filter(is_html, folder.names())
        if not audit.db.execute(is_served, (_key(folder.path / name),)).fetchone()
        and is_expected(folder, name, robots)
    ]
    if len(unlisted) <= checked.left_out:
        return
    # The index has only the number of pages that were left out, so any of these may be one.
    doubt = f" (of {len(unlisted):,} such pages, {checked.left_out:,} left out on purpose)"
    for name in unlisted:
        url = folder.url(name)
        message = f"{quoted(url)} is in no sitemap{doubt if checked.left_out else ''}"
        audit.add("page-unlisted", str(folder.path / name), 1, message, url=url)


def _apply_robots(audit: Audit, checked: CheckedSet, folder: BuiltFolder, robots: Robots) -> None:
    for file in audit.files[checked.first_file :]:
        url = folder.base_url + path_reference(Path(os.path.relpath(file.name, folder.path)))
        if robots.blocks(url):
            audit.add("sitemap-blocked", file.name, 1, f"robots.txt blocks {quoted(url)}")
    for listing in audit.listings():
        if robots.blocks(listing.url):
            audit.note("page-blocked", listing, "robots.txt blocks it")


def _key(path: Path) -> bytes:
    """A file's real path, which is the same through a link such as a site's `latest`."""
    return os.fsencode(os.path.realpath(path))
