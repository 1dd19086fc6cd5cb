"""Sitemaps from a Spark DataFrame.

Rows reach the executors as Arrow batches, which classic sessions and Spark Connect both offer.
Executors check the rows. Spark groups them by URL, sorts them, and divides each section into
"runs": stretches of consecutive URLs that fill up to ten shards. An executor stages a run's shards
under random names, so a task that is tried twice cannot collide with itself. The driver then
publishes the shards of the attempts that Spark accepted.
"""

import json
import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Unpack
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import without_signatures
from sitemapsmith.entry import FIELDS, Records
from sitemapsmith.errors import ConfigError, EntryError, PublishError, needs_extra
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.inputs.frames import arrow_batches
from sitemapsmith.inputs.source import OmittedRow, Row, batched
from sitemapsmith.messages import counted, quoted, warn
from sitemapsmith.options.keywords import WriteOptions
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.destination import find_target
from sitemapsmith.publishing.publisher import publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.storage.bucket import Bucket
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.writing.intake import Intake, Issue
from sitemapsmith.writing.shards import Shard, ShardWriter
from sitemapsmith.writing.stored import from_stored, to_stored
from sitemapsmith.writing.triage import FalseDate, PartError, warn_of_false_dates

with needs_extra("spark"):
    import pyarrow as pa
    from pyspark import StorageLevel
    from pyspark.errors import PySparkException
    from pyspark.sql import Column, DataFrame, Window
    from pyspark.sql import functions as sql

_JOB_ERRORS: tuple[type[Exception], ...] = (PySparkException,)
with suppress(ImportError):  # the client for Spark Connect comes without Java's bridge
    from py4j.protocol import Py4JError

    _JOB_ERRORS += (Py4JError,)

__all__ = ["write_dataframe"]


# Where bytes or news articles fill shards before URLs do, only a run's last shard is short.
_SHARDS_A_RUN = 10
_RECORD = (*FIELDS[:5], "extensions")
# A checked row holds a record, or else the name of an issue's class and its details.
_CHECKED = (*_RECORD, "issue", "details")
_section_and_run = itemgetter(_RECORD.index("section"), len(_RECORD))
_NESTED_TYPES = ("array", "map", "struct", "variant")


def write_dataframe(
    df: DataFrame,
    destination: str | os.PathLike[str],
    *,
    columns: Mapping[str, str | Column] | None = None,
    skip_invalid: bool = False,
    **options: Unpack[WriteOptions],
) -> WriteResult:
    """Publish a DataFrame's rows, sorted by URL. Rows with one URL are merged.

    Columns are matched by name, or `columns` maps entry fields to names or expressions. The
    destination is a bucket URL, or a folder that every executor sees. `base_url` is required,
    since a DataFrame has no first row.
    """
    settings = WriteSettings(**options)
    store, flat_name = find_target(destination, settings)
    if flat_name or not settings.base_url:
        raise ConfigError("write_dataframe needs `base_url`, and a folder or bucket as destination")
    if settings.dry_run:
        raise WriteSettings.dry_run.error("cannot work, as executors stage in the destination")
    fields = _fields(df, columns or {})

    with publishing(store, settings) as publisher, ExitStack() as stack:

        def kept(frame: DataFrame) -> DataFrame:
            with suppress(PySparkException):  # a serverless cluster refuses, and computes again
                stack.callback(frame.persist(StorageLevel.DISK_ONLY).unpersist)
            return frame

        with writing_to(store):
            published = {file.digest: unquote(name) for name, file in publisher.listed.items()}
        bucket = store if isinstance(store, Bucket) else None
        task = _Task(settings, publisher.staging.resolve(), bucket, published)
        try:
            schema = ", ".join(f"{name} string" for name in _CHECKED)
            checked = kept(fields.mapInArrow(task.check, schema))
            tally = _tally(checked, skip_invalid)
            by_url = kept(_grouped_by_url(checked))
            merged = kept(by_url.where("size(rows) > 1").mapInArrow(task.merge, schema))
            dropped_in_merging = _tally(merged, skip_invalid)[PartError.__name__]
            runs = _in_runs(kept(_sorted(by_url, merged)), _SHARDS_A_RUN * settings.max_urls)
            written = runs.mapInArrow(task.write, "run binary").collect()
        except _JOB_ERRORS as error:
            problem = f"the Spark job failed, so nothing was published: {error}"
            raise PublishError(problem, code="spark-failed") from error

        in_order = sorted((pickle.loads(row.run) for row in written), key=itemgetter(0))
        shards = [shard for _, some in in_order for shard in some]
        with writing_to(store):
            named = [
                # Its bytes are in the bucket already, but under another shard's name.
                replace(new, staged=bucket.share(f"{bucket}/{old.name}"))
                if bucket and old.name not in ("", new.name)
                else new
                for old, new in zip(shards, publisher.numbered(shards), strict=True)
            ]
            skipped, accepted = tally[EntryError.__name__], tally[None]
            result = publisher.publish(named, settings.base_url, skipped=skipped, accepted=accepted)
    dropped = tally[PartError.__name__] + tally[FalseDate.__name__] + dropped_in_merging
    return replace(result, duplicates=accepted - result.urls, dropped=dropped)


def _fields(df: DataFrame, mapping: Mapping[str, str | Column]) -> DataFrame:
    """Only the columns that matter, each under the name of its field."""
    if unknown := mapping.keys() - FIELDS:
        raise _wrong_columns(f"columns names {quoted(min(unknown))}; use {', '.join(FIELDS)}")
    found = Columns(df.columns, nested=True)
    if "loc" not in mapping:
        if len(found.url_candidates) > 1:
            found = found.fitted(df.head(SAMPLE_ROWS))
        if found.problem:
            problem = f"the DataFrame's columns: {found.problem}, or map it with columns="
            raise _wrong_columns(problem)
    if found.ignored and not mapping:
        warn("columns-ignored", f"ignored the columns {', '.join(map(quoted, found.ignored))}")
    # The columns that can leave a row out keep their names: "deleted_at" holds dates, not flags.
    chosen: dict[str, str | Column] = {
        df.columns[at] if field in found.marks else field: df.columns[at]
        for field, at in found.positions.items()
    }
    fields = []
    for name, column in (chosen | dict(mapping)).items():
        if isinstance(column, str):
            if column not in df.columns:
                raise _wrong_columns(f"columns maps {name} to {quoted(column)}, which is no column")
            column = _column(column)
        fields.append(column.alias(name))
    df = df.select(*fields)
    # JSON gives a variant's value, where Arrow would give its encoding.
    for field in df.schema:
        if field.dataType.typeName() in _NESTED_TYPES:
            df = df.withColumn(field.name, sql.to_json(_column(field.name), {"timeZone": "UTC"}))
    return df


def _column(name: str) -> Column:
    return sql.col("`" + name.replace("`", "``") + "`")


def _wrong_columns(problem: str) -> ConfigError:
    return ConfigError(problem, code="columns-invalid")


def _tally(checked: DataFrame, skip_invalid: bool) -> Counter[str | None]:
    """Count the rows by their issue, which is None for good ones, and deal with the issues."""
    tally: Counter[str | None] = Counter()
    reason = sql.when(sql.col("issue") == OmittedRow.__name__, sql.col("details")).alias("reason")
    totals = checked.groupBy("issue", reason).agg(sql.count("*"), sql.min("details"))
    for issue, _, rows, details in totals.orderBy("issue", "reason").collect():
        tally[issue] += rows
        if issue in (EntryError.__name__, PartError.__name__):
            error = EntryError(*json.loads(details))
            if not skip_invalid:
                raise error
            warn("rows-skipped", f"skipped {counted(rows, 'bad value')}, such as {error}")
        elif issue == OmittedRow.__name__:
            warn("rows-left-out", f"left out {counted(rows, 'row')} {details}")
        elif issue == FalseDate.__name__:
            warn_of_false_dates(rows, details)
        elif issue:
            warn("input-altered", details)
    return tally


def _grouped_by_url(checked: DataFrame) -> DataFrame:
    """Each URL's distinct records, sorted so that the greatest `lastmod` comes last."""
    rows = sql.sort_array(sql.collect_set(sql.struct(*_RECORD)))
    return checked.where("loc IS NOT NULL").groupBy("loc").agg(rows.alias("rows"))


def _sorted(by_url: DataFrame, merged: DataFrame) -> DataFrame:
    """One record for each URL, in the order of the files."""
    return (
        by_url.where("size(rows) = 1")
        .select(sql.inline("rows"))
        .union(merged.where("loc IS NOT NULL").select(*_RECORD))
        .orderBy("section", "loc")
        .withColumn("part", sql.spark_partition_id())
        .withColumn("id", sql.monotonically_increasing_id())
    )


def _in_runs(ordered: DataFrame, size: int) -> DataFrame:
    """Cut each section into runs of `size` URLs, each within one partition.

    `row_number` would send a whole section through one task. Ids are consecutive within a part,
    so a row's rank is its place there plus the sizes of the section's earlier parts. Where Spark
    sorts a second time and cuts other parts, the outer join gives uneven runs but loses no row.
    """
    parts = ordered.groupBy("section", "part").agg(
        sql.min("id").alias("first"), sql.count("*").alias("rows")
    )
    so_far = sql.sum("rows").over(Window.partitionBy("section").orderBy("part"))
    shifts = parts.select(
        "section", "part", (so_far - sql.col("rows") - sql.col("first")).alias("shift")
    )
    return (
        ordered.join(sql.broadcast(shifts), ["section", "part"], "left")
        .select(*_RECORD, sql.expr(f"coalesce(id + shift, 0) div {size} AS run"))
        .repartition("section", "run")
        .sortWithinPartitions("section", "run", "loc")
    )


@dataclass(frozen=True)
class _Task:
    """The work of executors."""

    settings: WriteSettings
    staging: Path
    bucket: Bucket | None
    published: dict[str, str]  # file names by digest

    def check(self, records: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Turn each row into a record, or into its error."""
        sink = _Checked()
        intake = Intake(self.settings, sink.add, sink.report)
        for given in records:
            for batch in arrow_batches(given.schema.names, [given], "the DataFrame"):
                intake.feed(batch)
            yield from sink.take()

    def merge(self, groups: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Turn each URL's records into one."""
        sink = _Checked()
        intake = Intake(self.settings, sink.add, sink.report)
        for given in groups:
            for rows in given.column("rows").to_pylist():
                records = list(from_stored(list(row.values()) for row in rows).rows())
                sink.add(Records.of([intake.merge(records, last_wins=True)]))
            yield from sink.take()

    def write(self, records: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Stage each run's shards where the driver can reach them, and give their records."""
        rows = chain.from_iterable(zip(*r.to_pydict().values(), strict=True) for r in records)
        with tempfile.TemporaryDirectory(prefix="sitemapsmith-") as local:
            writer = ShardWriter(Path(local) if self.bucket else self.staging, self.settings)
            for key, run in groupby(rows, _section_and_run):
                for some in batched(run):
                    writer.add(from_stored(some), section=key[0])
                shards = [self._shared(shard) for shard in writer.close()]
                yield pa.record_batch({"run": [pickle.dumps((key, shards))]})

    def _shared(self, shard: Shard) -> Shard:
        if not self.bucket or not shard.staged:
            return shard
        name, staged = self.published.get(shard.digest), shard.staged
        if name and self.bucket.has_copy(name, staged):
            shard = replace(shard, name=name, staged=None)
        else:
            shard = replace(shard, staged=self.bucket.share(staged))
        Path(staged).unlink()
        return shard


class _Checked:
    """Keeps records and issues as rows of `_CHECKED`."""

    def __init__(self) -> None:
        self._rows: list[tuple[str | None, ...]] = []

    def take(self) -> Iterator[pa.RecordBatch]:
        """The rows that were kept since the last call, if there are any."""
        rows, self._rows = self._rows, []
        if rows:
            columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
            yield pa.record_batch(columns, names=_CHECKED)

    def add(self, records: Records) -> None:
        self._rows += [(*row, None, None) for row in to_stored(records)]

    def report(self, issue: Issue, row: Row) -> None:
        if isinstance(issue, EntryError):
            where = f"the row of {quoted(row[0])}" if isinstance(row, tuple) else issue.where
            details = json.dumps([issue.code, issue.problem, without_signatures(where or "a row")])
        else:
            details = str(issue.text)
        self._rows.append((*[None] * len(_RECORD), type(issue).__name__, details))
