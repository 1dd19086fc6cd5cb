"""The headings that `--help` and the manual's reference sort the options under."""

from collections.abc import Mapping
from typing import Any

from sitemapsmith.options.base import Option

_TOPICS = {
    "Input": "db query query_file params format delimiter encoding columns sheet",
    "Entries": "base_url changefreq priority timezone date_format expire_news dedupe "
    "skip_invalid rejects",
    "Pages": "exclude include rules images drop_html documents no_priority rewrite_to",
    "Dates": "source_dir project date_sources date_only track selector fetch_history min_dated",
    "Crawling": "max_pages max_depth trap_limit ignore_robots cache resume render browser",
    "Changes": "partial section changes append_changes follow compact",
    "Files": "public_url gzip index_name shard_name flat max_urls max_bytes max_shards "
    "extra_sitemaps styled stylesheet robots robots_file jobs",
    "Publishing": "dry_run force max_shrink wait no_overlap acl cache_control",
    "Requests": "concurrency rate timeout retries headers auth",
}


def by_topic(options: Mapping[str, Option[Any]]) -> dict[str, list[Option[Any]]]:
    """Options under their headings. Those of no topic come first, as the command's own."""
    rest = dict(options)
    topics = {
        heading: [rest.pop(name) for name in names.split() if name in rest]
        for heading, names in _TOPICS.items()
    }
    groups = {"More options": list(rest.values()), **topics}
    return {heading: group for heading, group in groups.items() if group}
