"""A domain's `Sitemap` classes as a source of rows, set up as they would be for a request."""

import logging
from collections.abc import Iterator
from typing import Any
from urllib.parse import SplitResult

from django.apps import apps
from django.conf import settings
from django.contrib.sites.requests import RequestSite
from django.http import HttpRequest, HttpResponse
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from sitemap_plugins.django.entries import Section
from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.errors import ConfigError
from sitemapsmith.inputs.source import Batch, OmittedRow, Row, Source, in_batches
from sitemapsmith.messages import counted, quoted
from sitemapsmith.protocol import MAX_URLS

log = logging.getLogger("sitemapsmith.django")


class Sitemaps(Source):
    """The rows of each sitemap in turn, or `only` of one, for the site at `address`."""

    def __init__(self, sitemaps: dict[str, Any], address: SplitResult, only: str | None) -> None:
        self._request = _Request(address)
        self._address = address
        self._only = only
        self._language = _language_for(self._request)
        self._sitemaps = {name: self._instance(sitemap) for name, sitemap in sitemaps.items()}

    @property
    def limit(self) -> int:
        """The most URLs that every one of the sitemaps allows in a file."""
        limits = (getattr(sitemap, "limit", MAX_URLS) for sitemap in self._sitemaps.values())
        return int(min([MAX_URLS, *limits]))

    def batches(self) -> Iterator[Batch]:
        """Run the sitemaps' queries."""
        site = RequestSite(self._request)
        if apps.is_installed("django.contrib.sites"):
            site = apps.get_model("sites.Site").objects.filter(domain=site.domain).first() or site
        for name, sitemap in self._sitemaps.items():
            if self._only not in (None, name):
                continue
            rows = Section(name, sitemap, site, self._address.scheme, self._language).rows()
            if _is_wagtails(sitemap):
                rows = _of_wagtail_site(rows, sitemap.get_wagtail_site(), self._address)
            yield from in_batches(f"sitemap {quoted(name)}, ", rows)

    def _instance(self, sitemap: Any) -> Any:
        with translation.override(self._language):
            if isinstance(sitemap, type) and _is_wagtails(sitemap):  # as Wagtail's view makes it
                instance = sitemap(self._request)
                if not callable(getattr(sitemap, "alternates", None)):
                    instance.alternates = getattr(settings, "WAGTAIL_I18N_ENABLED", False)
                return instance
            return sitemap() if callable(sitemap) else sitemap


class _Request(HttpRequest):
    """Stands for a crawler's request. Its host is from the setting, so it needs no check."""

    def __init__(self, address: SplitResult) -> None:
        super().__init__()
        self._address = address
        port = address.port or (443 if address.scheme == "https" else 80)
        self.META.update(HTTP_HOST=address.netloc, SERVER_PORT=str(port))

    def get_host(self) -> str:
        return self._address.netloc

    def _get_scheme(self) -> str:
        return self._address.scheme


def _language_for(request: HttpRequest) -> str:
    """The language that a crawler's request would get, which may be `en` for `en-us`."""
    with translation.override(settings.LANGUAGE_CODE):
        if any(name.endswith("LocaleMiddleware") for name in settings.MIDDLEWARE):
            LocaleMiddleware(lambda _: HttpResponse()).process_request(request)
        return str(translation.get_language())


def _is_wagtails(sitemap: object) -> bool:
    return hasattr(sitemap, "get_wagtail_site")


def _of_wagtail_site(
    rows: Iterator[tuple[str, Row]], site: Any, address: SplitResult
) -> Iterator[tuple[str, Row]]:
    """Wagtail adds the translated trees, which may be sites with domains of their own."""
    roots = {other.root_url for other in type(site).objects.all()} - {site.root_url}
    others, left_out = tuple(f"{root}/" for root in roots), 0
    home = f"{site.root_url}/"
    is_elsewhere = not address.geturl().startswith(normalise(home))
    for item, row in rows:
        url = row[0] if isinstance(row, tuple) else ""
        if url is None:
            yield item, OmittedRow("for Wagtail pages that have no URL")
        elif is_elsewhere and url.startswith(home):  # a page may make its own URLs
            raise ConfigError(
                f"Wagtail's site is at {home}, but base_url is {address.geturl()}; correct its "
                "host name and port (443 for https) under Settings > Sites in Wagtail's admin"
            )
        elif url.startswith(others):
            left_out += 1
        else:
            yield item, row
    if left_out:
        log.info("left out %s of Wagtail's other sites", counted(left_out, "page"))
