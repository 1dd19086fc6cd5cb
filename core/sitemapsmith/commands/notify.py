"""Tells search engines of changed URLs, through IndexNow."""

import io
import json
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TypeAlias, Unpack

from sitemapsmith.cleaning.urls import Scope, folder_of, normalise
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
    explanation: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class NotifyResult:
    """What became of each URL. `ok` is false if any was refused, or could not be sent."""

    ok: bool
    urls: int
    accepted: int
    batches: tuple[Submission, ...]
    key_file: Path | None = None


def notify_indexnow(changes: Changes = (), **options: Unpack[NotifyOptions]) -> NotifyResult:
    """Send the URLs in a change list ("-" is standard input), or in `Change` objects.

    Nothing is sent unless the whole list is valid. A refusal is a result and not an error, and
    `unsent` saves the changes that were not accepted, to send again. `write_key` is a folder to
    put the key file in; without `key`, a new key is made up for it.
    """
    settings = NotifySettings(**options)
    key = settings.key or secrets.token_hex(16)
    by_url = _by_url(changes)
    batches = list(_batches(by_url, settings))
    key_file = None if settings.write_key is None else Path(settings.write_key, f"{key}.txt")
    if settings.dry_run:
        ok = not any(batch.explanation for batch in batches)
        batches = [_unsent(batch, "this is a dry run") for batch in batches]
    else:
        if key_file:
            with replacing(key_file) as file:
                file.write(key.encode())
        # Opened first, so that a wrong path shows before anything is sent.
        with _unsent_file(settings.unsent, changes) as rest:
            batches = run(_submit(batches, key, settings)) if batches else []
            if rest:
                rest.write(_refused(batches, by_url))
        ok = all(batch.accepted for batch in batches)
    accepted = sum(len(batch.urls) for batch in batches if batch.accepted)
    return NotifyResult(
        ok=ok, urls=len(by_url), accepted=accepted, batches=tuple(batches), key_file=key_file
    )


class Queue:
    """A change list that `sync` adds to, and that a number of `senders` read in turn.

    A change is taken off only once all have had it accepted. So nothing is lost when one of them
    fails, is skipped or is killed.
    """

    def __init__(self, path: str, senders: int) -> None:
        self._path = Path(path)
        self._senders = senders
        self._sent = b""  # the list as the first sender found it
        self._results: list[NotifyResult] = []

    def send(self, sender: Callable[[], NotifyResult]) -> NotifyResult:
        """Call one sender. After the last, keep only what was refused or has been added since."""
        if not self._results:
            with reading(str(self._path)):
                self._sent = self._path.read_bytes()
        self._results.append(result := sender())
        if len(self._results) == self._senders:
            with replacing(self._path, _QUEUE_WAIT_SECONDS) as file:
                if not all(each.ok for each in self._results):
                    batches = (batch for each in self._results for batch in each.batches)
                    file.write(_refused(batches, _read(io.BytesIO(self._sent), str(self._path))))
                file.write(self._path.read_bytes().removeprefix(self._sent))
        return result


def _by_url(changes: Changes) -> dict[str, Change]:
    """The last change of each URL, by its normalised form."""
    if changes == "-":
        return _read(sys.stdin.buffer, "stdin")
    if isinstance(changes, str | os.PathLike):
        with reading(name := os.fspath(changes)), Path(name).open("rb") as file:
            return _read(file, name)
    return _checked(enumerate(changes, 1), "change ")


def _read(file: IO[bytes], name: str) -> dict[str, Change]:
    with reading(name):
        return _checked(read_changes(unzipped(file)[1], name), f"{name}:")


def _checked(numbered: Iterable[tuple[int, Change]], place: str) -> dict[str, Change]:
    by_url, scope = {}, Scope(None, takes_paths=False)
    for number, change in numbered:
        if not isinstance(change, Change):
            problem = f'{quoted(change)} is not a change; use Change("added", url, None)'
            raise ConfigError(problem, code="change-invalid")
        try:
            by_url[scope.link(change.loc)] = change
        except EntryError as error:
            raise EntryError.of(error, f"{place}{number}") from None
    return by_url


def _refused(batches: Iterable[Submission], by_url: dict[str, Change]) -> bytes:
    """The change list of the URLs that were not accepted."""
    urls = {url for batch in batches if not batch.accepted for url in batch.urls}
    return "".join(
        f"{change.to_json()}\n" for url, change in by_url.items() if url in urls
    ).encode()


def _unsent_file(path: str | None, changes: Changes) -> AbstractContextManager[IO[bytes] | None]:
    """The file for unsent changes. It may be the list that is being sent, even a gzipped one."""
    if path is None:
        return nullcontext()
    with suppress(OSError):
        if isinstance(changes, str | os.PathLike) and Path(path).samefile(changes):
            return replacing(Path(path))
    return side_file(path, "unsent", LIST_START)


def _batches(urls: Iterable[str], settings: NotifySettings) -> Iterator[Submission]:
    """The batches. One that cannot be sent has its explanation already."""
    by_host: dict[str, list[str]] = {}
    for url in urls:
        by_host.setdefault(url.split("/", 3)[2], []).append(url)
    for host, own in by_host.items():
        # A key file speaks for its own folder alone, under either scheme.
        folder = folder_of(_key_url(settings, own[0]) or f"https://{host}/").partition("//")[2]
        covered = (f"http://{folder}", f"https://{folder}")
        inside = tuple(url for url in own if url.startswith(covered))
        for start in range(0, len(inside), MAX_BATCH):
            yield Submission(host=host, urls=inside[start : start + MAX_BATCH])
        if outside := tuple(url for url in own if not url.startswith(covered)):
            yield _unsent(Submission(host=host, urls=outside), f"the key file covers only {folder}")


def _key_url(settings: NotifySettings, page: str) -> str | None:
    """Where the key file of a page's host is, if not at the usual place."""
    with as_config_error("`key_location`"):
        return settings.key_location and normalise(settings.key_location, page)


async def _submit(
    batches: Sequence[Submission], key: str, settings: NotifySettings
) -> list[Submission]:
    outcomes: list[Submission] = []
    wrong_key: set[str] = set()
    is_down = False
    async with Client(settings.endpoint, **settings.given_for(RetrySettings)) as client:
        for batch in batches:
            if batch.explanation:
                outcomes.append(batch)
            elif is_down:
                outcomes.append(_unsent(batch, "the endpoint failed an earlier batch"))
            elif batch.host in wrong_key:
                outcomes.append(_unsent(batch, "the key was refused for this host"))
            else:
                response = await client.send(_request(batch, key, settings))
                is_down = response.failed
                if response.status == 403:
                    wrong_key.add(batch.host)
                outcomes.append(_answered(batch, response))
    return outcomes


def _request(batch: Submission, key: str, settings: NotifySettings) -> Request:
    payload = {"host": batch.host, "key": key, "urlList": batch.urls}
    if location := _key_url(settings, batch.urls[0]):
        payload["keyLocation"] = location
    return Request(
        settings.endpoint,
        "POST",
        {"Content-Type": "application/json; charset=utf-8"},
        json.dumps(payload).encode(),
        max_bytes=65_536,
        # A 429 means suspected spam, so only the engine's own word allows another try.
        repeatable=lambda answer: answer.status != 429 or bool(answer.header("retry-after")),
    )


def _unsent(batch: Submission, reason: str) -> Submission:
    """A batch with a reason that it is not sent, unless it has one."""
    return replace(batch, explanation=batch.explanation or f"not sent: {reason}")


def _answered(batch: Submission, response: Response) -> Submission:
    accepted = response.status in _ACCEPTED
    meaning = _MEANINGS.get(response.status) or (
        "the endpoint is unavailable; send again later"
        if response.failed
        else "IndexNow has no such answer; check `endpoint`"
    )
    explanation = f"{response.outcome}: {meaning}"
    if not accepted and not response.is_html and (words := response.body.strip()):
        explanation += f" (it wrote {quoted(words.decode(errors='replace'))})"
    status = response.status or None
    return replace(batch, accepted=accepted, status=status, explanation=explanation)
