"""A lock in a bucket: a small object that is only ever written on a condition, and that expires.

Nothing releases it when its holder is killed. So the holder writes it again every few seconds,
and another run may take over a lock that has not been written for as long as it says it lasts.
"""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sitemapsmith.errors import PublishError
from sitemapsmith.storage.clouds import Cloud, UnsupportedError, is_forbidden, talking_to
from sitemapsmith.storage.stores import busy

LIFETIME = 30.0  # seconds
_RETRY_SECONDS = 1.0
_UNUSED_VERSION = "1"

# Runs of this process that ended during an outage. Its next run need not wait for their locks.
_ended_holders: set[str] = set()


class _Lock(NamedTuple):
    holder: str
    version: str
    has_expired: bool


class Lease:
    """One run's lock on `place`, kept in the object at `path`."""

    def __init__(self, cloud: Cloud, path: str, place: str) -> None:
        self._cloud = cloud
        self._path = path
        self._place = place
        self._holder = os.urandom(12).hex()
        self._in_use = threading.Lock()
        self._written_at: float | None = None  # None while we hold no lock
        self._is_lost = False

    @contextmanager
    def held(self, wait: float) -> Iterator[str]:
        """Take the lock and keep it fresh. Gives "", or the reason why the store cannot lock."""
        done = threading.Event()
        try:
            if not (obstacle := self._acquire(wait)):
                threading.Thread(target=self._keep_fresh, args=(done,), daemon=True).start()
            yield obstacle
        finally:
            done.set()
            self._release()

    def renew(self) -> None:
        """Make the lock last for another lifetime, or raise if it is no longer ours."""
        with self._in_use, talking_to(self._place):
            if self._written_at is None:
                return
            lock = self._read()
            if not (lock and lock.holder == self._holder and self._write(lock.version, LIFETIME)):
                self._is_lost = True
                raise PublishError(
                    f"this run lost its lock on {self._place}, so it stopped; run it again",
                    code="lock-lost",
                )

    def confirm(self) -> None:
        """Renew the lock if it may soon expire, as it may after the process was paused."""
        is_old = self._written_at and abs(time.time() - self._written_at) > LIFETIME / 2
        if is_old or self._is_lost:
            self.renew()

    def _acquire(self, wait: float) -> str:
        deadline = time.monotonic() + wait
        with talking_to(self._place):
            try:
                while not self._take():
                    if time.monotonic() >= deadline:
                        raise busy(self._place, f" (a killed run's lock lasts {LIFETIME:g} s)")
                    time.sleep(_RETRY_SECONDS)
                self._test_conditions()
            except Exception as error:
                if not (isinstance(error, UnsupportedError) or is_forbidden(error)):
                    raise
                self._cloud.files(self._path.rpartition("/")[0])  # fails on wrong credentials
                self._release()
                return (
                    "the credentials may not write the lock" if is_forbidden(error) else str(error)
                )
        return ""

    def _take(self) -> bool:
        lock = self._read()
        if lock is None:
            return self._write(None, LIFETIME)
        is_free = lock.has_expired or lock.holder in _ended_holders
        return is_free and self._write(lock.version, LIFETIME)

    def _test_conditions(self) -> None:
        """Some stores take a conditional write and ignore its condition."""
        for version in (None, _UNUSED_VERSION):
            if self._cloud.write_if(self._path, self._content(LIFETIME), version):
                raise UnsupportedError("it ignores the conditions of writes")

    def _keep_fresh(self, done: threading.Event) -> None:
        while not done.wait(LIFETIME / 3):
            with suppress(PublishError):  # `confirm` tells the run, if it still matters then
                self.renew()

    def _release(self) -> None:
        """A failure here costs the next run a short wait, which is no reason to fail this one."""
        with suppress(PublishError):
            self.confirm()  # else another run might take over just before we delete
            with self._in_use, talking_to(self._place):
                if self._written_at and (lock := self._read()) and lock.holder == self._holder:
                    try:
                        self._cloud.fs.rm_file(self._path)
                    except Exception:  # credentials that may not delete can still let it expire
                        self._write(lock.version, 0)
                self._written_at = None
        if self._written_at:
            _ended_holders.add(self._holder)
        self._written_at = None

    def _read(self) -> _Lock | None:
        try:
            # The version comes first: should the lock change in between, a write on it fails.
            version, age = self._cloud.version_and_age(self._path)
            data = self._cloud.fs.cat_file(self._path)
        except FileNotFoundError:
            return None
        try:
            content = json.loads(data)
            return _Lock(content["holder"], version, age >= content["seconds"])
        except (ValueError, LookupError, TypeError):  # as when a folder's lock file was uploaded
            return _Lock("", version, age >= LIFETIME)

    def _write(self, version: str | None, seconds: float) -> bool:
        started = time.time()
        if not self._cloud.write_if(self._path, self._content(seconds), version):
            # The client may have repeated a write of ours whose answer got lost.
            lock = self._read()
            if lock is None or lock.holder != self._holder:
                return False
        self._written_at = started
        return True

    def _content(self, seconds: float) -> bytes:
        """S3's version is a hash of the bytes, so no two writes may have the same."""
        fields = {"format": 1, "holder": self._holder, "seconds": seconds}
        return json.dumps(fields | {"nonce": os.urandom(8).hex()}).encode()
