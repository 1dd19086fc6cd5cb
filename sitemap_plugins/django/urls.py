"""Serves the published files, from a folder or a bucket, where a site includes these URLs."""

import hashlib
import re
from pathlib import PurePath
from urllib.parse import quote, urlsplit

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path, register_converter
from django.urls.converters import StringConverter
from django.utils.cache import get_conditional_response
from django.utils.http import http_date, quote_etag
from django.views.decorators.http import require_safe

from sitemap_plugins.django.apps import SiteConfig, read_setting
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.options.file_names import STYLESHEET_NAME, content_type
from sitemapsmith.publishing.destination import find_target
from sitemapsmith.storage.stores import Store

# What Django's own documentation has for a section's URL, to which its index adds ?p=N.
_OLD_NAME = re.compile(r"sitemap-(\w[\w -]{0,24})\.xml")


class _FileName(StringConverter):
    """Matches the set's names alone, so that the site's own `feed.xml` is not shadowed."""

    regex = r"[^/]+\.(?:xml|gz|txt|css)"

    def to_python(self, value: str) -> str:
        if not any(_is_in_set(site, value) or _old_section(site, value) for site in read_setting()):
            raise ValueError(value)
        return value


@require_safe
def published_file(request: HttpRequest, name: str) -> HttpResponse:
    """Answer with one file of the set. No other file in its folder can be reached."""
    config = _for_request(request, name)
    store, _ = find_target(config.output, config.settings)
    if section := _old_section(config, name):
        return HttpResponseRedirect(quote(_shard_for(config, store, section, request.GET.get("p"))))
    found = store.describe(name) if _is_in_set(config, name) else None
    if found is None:
        raise Http404("There is no such sitemap.")

    etag = quote_etag(hashlib.sha256(found.stamp.encode()).hexdigest()[:32])
    modified = int(found.modified.timestamp()) if found.modified else None
    response = get_conditional_response(request, etag, modified)
    if response is None:
        with store.open(name) as file:  # whole, so that a failure cannot cut a 200 short
            response = HttpResponse(file.read(), content_type=content_type(name))
    response["ETag"] = etag
    if modified:
        response["Last-Modified"] = http_date(modified)
    response["X-Robots-Tag"] = "noindex"
    return response


def _for_request(request: HttpRequest, name: str) -> SiteConfig:
    """The host name decides. Sets that share one differ in their port, folder or file names."""
    configs, asked = read_setting(), urlsplit(request.build_absolute_uri())
    if len(configs) > 1:
        configs = [config for config in configs if config.address.hostname == asked.hostname]
    if not configs:
        raise Http404("This domain has no sitemaps.")

    def fit(config: SiteConfig) -> tuple[bool, ...]:
        folder = urlsplit(config.settings.public_url or config.address.geturl()).path
        is_there = asked.path == folder + quote(name)
        return config.address.netloc == asked.netloc, is_there, _is_in_set(config, name)

    return max(configs, key=fit)


def _is_in_set(config: SiteConfig, name: str) -> bool:
    settings = config.settings
    if settings.styled and name == STYLESHEET_NAME:
        return True
    if flat_name := find_target(config.output, settings).flat_name:
        return name == flat_name
    hand_kept = [PurePath(file).name for file in settings.given.get("extra_sitemaps", ())]
    return (
        bool(settings.names.is_index(name) or settings.names.parse_shard(name)) or name in hand_kept
    )


def _old_section(config: SiteConfig, name: str) -> str:
    found = _OLD_NAME.fullmatch(name)
    section = clean_section(found[1]) if found else ""
    return section if section and section in config.sitemaps() else ""


def _shard_for(config: SiteConfig, store: Store, section: str, page: str | None) -> str:
    """The shard that took the place of a section's page, or else the index."""
    names = config.settings.names
    parsed = ((names.parse_shard(name), name) for name in store.stamps())
    shards = sorted((place[1], name) for place, name in parsed if place and place[0] == section)
    by_page = {str(number): name for number, (_, name) in enumerate(shards, 1)}
    return by_page.get(page or "1", names.index_name)


register_converter(_FileName, "sitemapsmith_file")

urlpatterns = [path("<sitemapsmith_file:name>", published_file, name="sitemapsmith")]
