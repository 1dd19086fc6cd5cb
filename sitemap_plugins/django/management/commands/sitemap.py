"""`manage.py sitemap`."""

import logging
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

import sitemapsmith
from sitemap_plugins.django.apps import SiteConfig, read_setting
from sitemap_plugins.django.source import Sitemaps
from sitemap_plugins.messages import relayed, summary
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.errors import ConfigError, SitemapError
from sitemapsmith.messages import quoted
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.storage import signals

_LOG_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG, logging.DEBUG)  # by --verbosity
# The view finds the files by these, so the setting decides them, whatever a ledger remembers.
_NAMING = ("index_name", "shard_name", "styled")


class Command(BaseCommand):
    """Publishes the sitemaps that the SITEMAPSMITH setting names."""

    help = __doc__

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add the options that differ from run to run."""
        parser.add_argument("--domain", help="Update only this domain, such as shop.example.")
        parser.add_argument("--section", help="Update only this sitemap. It needs a ledger.")
        parser.add_argument("--force", action="store_true", help=SyncSettings.force.help)
        parser.add_argument("--dry-run", action="store_true", help=SyncSettings.dry_run.help)

    def handle(self, *_: object, **flags: Any) -> None:
        """Publish each domain in turn. One that fails does not hold up the others."""
        log = logging.Logger("sitemap", _LOG_LEVELS[flags["verbosity"]])
        log.addHandler(logging.StreamHandler(self.stderr))
        failures = []
        with signals.handled(), relayed(log, CommandError, verbose=logging.DEBUG):
            for config in _chosen(flags["domain"], flags["section"]):
                signals.release()  # between two domains is a safe time to stop
                try:
                    line = _publish(config, flags)
                except (SitemapError, OSError) as error:
                    problem = str(error).replace("`force`", "--force")  # the rest are settings
                    failures.append(f"sitemapsmith: {config.address.netloc}: {problem}")
                else:
                    if flags["verbosity"]:
                        self.stdout.write(line)
        if failures:
            raise CommandError("\n".join(failures))


def _chosen(domain: str | None, section: str | None) -> list[SiteConfig]:
    """The domains that have this name and this section, where those are given."""
    configs = read_setting()
    if domain:
        known = ", ".join(config.address.netloc for config in configs)
        configs = [config for config in configs if config.address.netloc == domain.lower()]
        if not configs:
            raise ConfigError(f"there is no domain {quoted(domain)}; use {known}")
    if section:
        known = ", ".join(dict.fromkeys(name for config in configs for name in config.sitemaps()))
        configs = [config for config in configs if clean_section(section) in config.sitemaps()]
        if not configs:
            raise ConfigError(f"there is no sitemap {quoted(section)}; use {known}")
    return configs


def _publish(config: SiteConfig, flags: dict[str, Any]) -> str:
    options = {**config.settings.given, **{key: getattr(config.settings, key) for key in _NAMING}}
    has_ledger = isinstance(config.settings, SyncSettings)
    if flags["section"]:
        options["section"] = clean_section(flags["section"])
        if not has_ledger:
            raise ConfigError("--section needs a ledger, which remembers the other sections")
    source = Sitemaps(config.sitemaps(), config.address, only=options.get("section"))
    options.setdefault("max_urls", source.limit)
    options |= {name: True for name in ("force", "dry_run") if flags[name]}

    if has_ledger:
        options.setdefault("partial", False)  # a sitemap class gives all of its items
        synced = sitemapsmith.sync_sitemaps(source, config.output, **options)
        changes = f"{synced.added:,} added, {synced.changed:,} changed, {synced.removed:,} removed"
        line = f"{summary(synced)}: {changes}"
    else:
        line = summary(sitemapsmith.write_sitemaps(source, config.output, **options))
    return f"{line} (a dry run: nothing was changed)" if options.get("dry_run") else line
