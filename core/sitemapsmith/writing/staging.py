"""From unchecked entries to staged shards."""

from collections.abc import Iterable
from pathlib import Path

from sitemapsmith.entry import Entry
from sitemapsmith.inputs.objects import batches_of
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.shards import Shard, ShardWriter
from sitemapsmith.writing.triage import Triage


def stage_entries(
    entries: Iterable[Entry], folder: Path, settings: WriteSettings, flat_name: str = ""
) -> list[Shard]:
    """Stage entries with distinct URLs as shards, or as the one file `flat_name`."""
    writer = ShardWriter(folder, settings, flat_name=flat_name)
    triage = Triage(skip_invalid=False, rejects=None, dry_run=False)
    check = Limits(settings, flat_name=flat_name).check
    intake = Intake(settings, writer.add, triage.report, check=check)
    for batch in batches_of(entries):
        intake.feed(batch)
    return writer.close()
