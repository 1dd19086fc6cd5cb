"""Tells search engines of changed URLs, through IndexNow."""

import json
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias, Unpack

from sitemapsmith.cleaning.urls import Scope, normalise
from sitemapsmith.entry import Change
from sitemapsmith.errors import ConfigError, EntryError, as_config_error
from sitemapsmith.messages import quoted
from sitemapsmith.options.commands import NotifySettings
from sitemapsmith.options.keywords import NotifyOptions
from sitemapsmith.options.web import RetrySettings
from sitemapsmith.sitemaps.changes import LIST_START, read_changes
from sitemapsmith.storage.side_files import replacing, side_file
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.web.client import Client, run
from sitemapsmith.web.models import Request, Response

MAX_BATCH = 10_000

Changes: TypeAlias = str | os.PathLike[str] | Iterable[Change]

_QUEUE_WAIT_SECONDS = 60
_ACCEPTED = (200, 202)
_MEANINGS = {
    200: "received",
    202: "received; the engine has yet to check the key",
    400: "the engine found the request malformed",
    403: "the engine did not find the key; publish the key file from `write_key`",
    422: "the engine says that the URLs are not this host's, or that the key is malformed",
    429: "the engine wants fewer requests; send again in ten minutes at the soonest",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    """One batch of one host's URLs. `status` is None if it was not sent, or got no answer."""

    host: str
    urls: tuple[str, ...]
    accepted: bool = False
    status: int | None = None
    explanation: str


@dataclass(frozen=True, slots=True, kw_only=True)
class NotifyResult:
    """What became of each URL. `ok` is false if any was refused, or could not be sent."""

    ok: bool
    urls: int
    accepted: int
    batches: tuple[Submission, ...]
    key_file: Path | None = None


class _Batch(NamedTuple):
    host: str
    urls: tuple[str, ...]
    key_location: str
    obstacle: str


def notify_indexnow(changes: Changes = (), **options: Unpack[NotifyOptions]) -> NotifyResult:
    """Send the URLs in a change list ("-" is standard input), or in `Change` objects.

    Nothing is sent unless the whole list is valid. A refusal is a result and not an error, and
    `unsent` saves the changes that were not accepted, to send again. `write_key` is a folder to
    put the key file in; without `key`, a new key is made up for it.
    """
    settings = NotifySettings(**options)
    key = settings.key or secrets.token_hex(16)
    by_url = _checked(changes)
    batches = list(_batches(by_url, settings.key_location))

    key_file = None if settings.write_key is None else Path(settings.write_key, f"{key}.txt")
    if settings.dry_run:
        outcomes = [_unsent(batch, batch.obstacle or "this is a dry run") for batch in batches]
        ok = not any(batch.obstacle for batch in batches)
    else:
        if key_file:
            with replacing(key_file) as file:
                file.write(key.encode())
        # Opened first, so that a wrong path shows before anything is sent.
        with _unsent_file(settings.unsent, changes) as rest:
            outcomes = run(_submit(settings, key, batches)) if batches else []
            left = [url for outcome in outcomes if not outcome.accepted for url in outcome.urls]
            if rest:
                rest.writelines(f"{by_url[url].to_json()}\n".encode() for url in left)
        ok = not left
    return NotifyResult(
        ok=ok,
        urls=len(by_url),
        accepted=sum(len(outcome.urls) for outcome in outcomes if outcome.accepted),
        batches=tuple(outcomes),
        key_file=key_file,
    )


def send_queue(
    path: str, send: Callable[[], NotifyResult], earlier: Sequence[NotifyResult]
) -> NotifyResult:
    """Call `send`, then take off a change list what it and the `earlier` results all accepted.

    Changes that another run adds to the list in the meantime stay on it.
    """
    sent = {change for _, change in _placed(path)}
    result = send()
    batches = (batch for each in (*earlier, result) for batch in each.batches)
    refused = {url for batch in batches if not batch.accepted for url in batch.urls}
    with replacing(Path(path), _QUEUE_WAIT_SECONDS) as file:
        for url, change in _checked(path).items():
            if url in refused or change not in sent:
                file.write(f"{change.to_json()}\n".encode())
    return result


def _unsent_file(path: str | None, changes: Changes) -> AbstractContextManager[IO[bytes] | None]:
    """The file for unsent changes. It may be the list that is being sent, even a gzipped one."""
    if path is None:
        return nullcontext()
    with suppress(OSError):
        if isinstance(changes, str | os.PathLike) and Path(path).samefile(changes):
            return replacing(Path(path))
    return side_file(path, "unsent", LIST_START)


def _checked(changes: Changes) -> dict[str, Change]:
    """The last change of each URL, by its normalised form."""
    by_url = {}
    scope = Scope(None, takes_paths=False)
    for place, change in _placed(changes):
        try:
            by_url[scope.link(change.loc)] = change
        except EntryError as error:
            raise EntryError(error.code, error.problem, place) from None
    return by_url


def _placed(changes: Changes) -> Iterator[tuple[str, Change]]:
    if isinstance(changes, str | os.PathLike):
        piped = changes == "-"
        name = "stdin" if piped else os.fspath(changes)
        with (
            reading(name),
            nullcontext(sys.stdin.buffer) if piped else Path(name).open("rb") as file,
        ):
            for line, change in read_changes(unzipped(file)[1], name):
                yield f"{name}:{line}", change
        return
    for number, change in enumerate(changes, 1):
        if not isinstance(change, Change):
            problem = f'{quoted(change)} is not a change; use Change("added", url, None)'
            raise ConfigError(problem, code="change-invalid")
        yield f"change {number}", change


def _batches(urls: Iterable[str], key_location: str | None) -> Iterator[_Batch]:
    by_host: dict[str, list[str]] = {}
    for url in urls:
        by_host.setdefault(url.split("/")[2], []).append(url)
    for host, own in by_host.items():
        with as_config_error("`key_location`"):
            location = normalise(key_location, own[0]) if key_location else ""
        # A key file speaks for its own folder alone, under either scheme.
        folder = location.partition("//")[2].partition("?")[0].rpartition("/")[0] + "/"
        inside: list[str] = []
        outside: list[str] = []
        for url in own:
            covered = not location or url.partition("//")[2].startswith(folder)
            (inside if covered else outside).append(url)
        for start in range(0, len(inside), MAX_BATCH):
            yield _Batch(host, tuple(inside[start : start + MAX_BATCH]), location, "")
        if outside:
            yield _Batch(host, tuple(outside), location, f"the key file covers only {folder}")


async def _submit(
    settings: NotifySettings, key: str, batches: Sequence[_Batch]
) -> list[Submission]:
    outcomes = []
    wrong_key: set[str] = set()
    unavailable = False
    async with Client(settings.endpoint, **settings.given_for(RetrySettings)) as client:
        for batch in batches:
            if batch.obstacle:
                outcomes.append(_unsent(batch, batch.obstacle))
            elif unavailable:
                outcomes.append(_unsent(batch, "the endpoint failed an earlier batch"))
            elif batch.host in wrong_key:
                outcomes.append(_unsent(batch, "the key was refused for this host"))
            else:
                response = await client.send(_request(settings.endpoint, key, batch))
                unavailable = response.failed
                if response.status == 403:
                    wrong_key.add(batch.host)
                outcomes.append(_answered(batch, response))
    return outcomes


def _request(endpoint: str, key: str, batch: _Batch) -> Request:
    payload = {"host": batch.host, "key": key, "urlList": batch.urls}
    if batch.key_location:
        payload["keyLocation"] = batch.key_location
    return Request(
        endpoint,
        "POST",
        {"Content-Type": "application/json; charset=utf-8"},
        json.dumps(payload).encode(),
        max_bytes=65_536,
        # A 429 means suspected spam, so only the engine's own word allows another try.
        repeatable=lambda answer: answer.status != 429 or bool(answer.header("retry-after")),
    )


def _unsent(batch: _Batch, reason: str) -> Submission:
    return Submission(host=batch.host, urls=batch.urls, explanation=f"not sent: {reason}")


def _answered(batch: _Batch, response: Response) -> Submission:
    accepted = response.status in _ACCEPTED
    meaning = _MEANINGS.get(response.status) or (
        "the endpoint is unavailable; send again later"
        if response.failed
        else "IndexNow has no such answer; check `endpoint`"
    )
    explanation = f"{response.outcome}: " + meaning
    if not accepted and not response.is_html and (words := response.body.strip()):
        explanation += f" (it wrote {quoted(words.decode(errors='replace'))})"
    return Submission(
        host=batch.host,
        urls=batch.urls,
        accepted=accepted,
        status=response.status or None,
        explanation=explanation,
    )
