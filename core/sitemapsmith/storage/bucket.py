"""Object storage as a store, through fsspec."""

import errno
import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from sitemapsmith.errors import PublishError
from sitemapsmith.masking import masked
from sitemapsmith.messages import warn
from sitemapsmith.options.file_names import content_type
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.storage.clouds import (
    AclNotSetError,
    Cloud,
    Headers,
    UnsupportedError,
    connect,
    talking_to,
)
from sitemapsmith.storage.lease import Lease
from sitemapsmith.storage.stores import (
    Description,
    Store,
    hidden_name,
    temporary_folder,
    writing_to,
)

log = logging.getLogger(__name__)


class Bucket(Store):
    """A prefix in a bucket. An upload replaces an object in one step.

    Runs with the same `key` exclude each other. A staged file is local, or else a URL under the
    prefix if another machine wrote it. `acl` and `cache_control` are for files that have none.
    Without `acl`, a new file gets the ACL of the file `index_name`, as one of its set.
    With `no_overlap`, the user has promised that no lock is needed.
    """

    def __init__(
        self,
        url: str,
        key: str = "",
        *,
        index_name: str = "",
        acl: str | None = None,
        cache_control: str | None = None,
        no_overlap: bool = False,
    ) -> None:
        self._url = url.rstrip("/")
        self._lock_name = hidden_name(key, "lock")
        self._shared_folder = hidden_name(key, "staging")
        self._index_name = index_name
        self._cloud, self._root = connect(self._url)
        self.is_cloud = type(self._cloud) is not Cloud
        if acl and acl not in self._cloud.acls:
            raise WriteSettings.acl.error(f"does not apply to {self}, whose files have no ACLs")
        self._acl = self._cloud.acls.get(acl or "")
        self._cache_control = cache_control
        self._no_overlap = no_overlap
        self._lease: Lease | None = None
        self._md5s: dict[str, str] = {}  # by name, as `stamps` last listed them
        self._has_kept_an_acl = False
        self._new_without_acl = ""  # a file's URL
        self._why_acls_unread = self._why_acls_unset = ""

    def __str__(self) -> str:
        return masked(self._url)

    def __getstate__(self) -> dict[str, Any]:
        """Spark sends the bucket to its executors, and the lock stays with the driver."""
        return vars(self) | {"_lease": None}

    def is_inside(self, store: Store) -> bool:
        """Whether this prefix lies at or under another store's."""
        return (
            isinstance(store, Bucket)
            and type(store._cloud) is type(self._cloud)
            and f"{self._root}/".startswith(f"{store._root}/")
        )

    @contextmanager
    def claim(self, wait: float = 0, *, must_lock: bool = False) -> Iterator[Path]:
        """Lock the prefix and stage locally. Afterwards, clear what any run's executors staged."""
        self._lease = Lease(self._cloud, self._path(self._lock_name), str(self))
        with self._lease.held(wait) as obstacle, super().claim() as folder:
            if obstacle and not self._no_overlap:
                self._report_no_lock(obstacle, must_lock=must_lock)
            try:
                yield folder
                self._finish_acls()
            finally:
                with suppress(PublishError), talking_to(str(self)):
                    self._lease.confirm()
                    if leftovers := self._cloud.fs.find(self._path(self._shared_folder)):
                        self._cloud.fs.rm(leftovers)

    def stamps(self) -> dict[str, str]:
        """ETags, or whatever else this kind of storage says of a file."""
        with talking_to(str(self)):
            files = {
                info["name"].rpartition("/")[2]: info for info in self._cloud.files(self._root)
            }
            self._md5s = {name: self._cloud.md5(info) for name, info in files.items()}
            return {name: self._cloud.stamp(info) for name, info in files.items()}

    def describe(self, name: str) -> Description | None:
        """Ask for the one object."""
        with talking_to(str(self)), suppress(FileNotFoundError):
            if (info := self._cloud.fs.info(self._path(name)))["type"] == "file":
                return Description(self._cloud.stamp(info), self._cloud.modified(info))
        return None

    def get(self, name: str, path: Path) -> bool:
        """Download an object, and say whether there was one."""
        with talking_to(str(self)), suppress(FileNotFoundError):
            try:
                self._cloud.fs.get_file(self._path(name), str(path))
            except OSError as error:
                with writing_to(self) if error.errno == errno.ENOSPC else nullcontext():
                    raise  # a full disk is the local one
            return True
        return False

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Download all of it first, so that an outage is never taken for a damaged file."""
        with temporary_folder() as folder:
            if not self.get(name, path := folder / "download"):
                raise FileNotFoundError(name)
            with path.open("rb") as file:
                yield file

    def open_staged(self, staged: str) -> AbstractContextManager[IO[bytes]]:
        """Download the file if another machine staged it."""
        if "://" in staged:
            return self.open(staged.removeprefix(f"{self._url}/"))
        return super().open_staged(staged)

    def start_of(self, name: str, size: int) -> bytes:
        """Download no more than that."""
        with talking_to(str(self)):
            path = self._path(name)
            try:
                return bytes(self._cloud.fs.cat_file(path, start=0, end=size))
            except Exception:
                if self._cloud.fs.size(path) == 0:  # an empty object has no range to ask for
                    return b""
                raise

    def has_copy(self, name: str, staged: str) -> bool:
        """The last listing usually gave the file's MD5, which saves a download."""
        if "://" in staged:
            with talking_to(str(self)):
                checksum = self._cloud.md5(self._cloud.fs.info(staged))
        else:
            with Path(staged).open("rb") as file:
                md5 = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
            checksum = md5.hexdigest()
        return bool(checksum) and checksum == self._md5s.get(name)

    def begin_changes(self) -> None:
        """Also make sure that nobody has deleted the lock, or taken it over."""
        if self._lease:
            self._lease.renew()
        super().begin_changes()

    def put(self, staged: str, name: str) -> None:
        """Upload a local file or copy a shared one, keeping how the old object was served."""
        send = self._cloud.copy if "://" in staged else self._cloud.upload
        path = self._path(name)
        with talking_to(f"{self}/{name}"):
            headers = self._headers(name)
            if self._lease:
                self._lease.confirm()
            try:
                send(staged, path, headers)
            except (UnsupportedError, PermissionError) as error:
                was_asked_for = headers.acl == self._acl and isinstance(error, PermissionError)
                if headers.acl is None or was_asked_for:
                    raise
                if not isinstance(error, AclNotSetError):
                    send(staged, path, headers._replace(acl=None))
                self._why_acls_unset = str(error)
        self._md5s[name] = ""

    def share(self, staged: str) -> str:
        """Put a file where the machine that publishes can reach it, and return that URL."""
        name = f"{self._shared_folder}/{os.urandom(12).hex()}{Path(staged).suffix or '.xml'}"
        send = self._cloud.copy if "://" in staged else self._cloud.upload
        with talking_to(str(self)):
            send(staged, self._path(name), Headers(content_type(name)))
        return f"{self._url}/{name}"

    def remove(self, name: str) -> None:
        """Delete the object."""
        if self._lease:
            self._lease.confirm()
        with talking_to(f"{self}/{name}"):
            self._cloud.fs.rm_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def _report_no_lock(self, obstacle: str, *, must_lock: bool) -> None:
        problem = f"{self} cannot be locked ({obstacle})"
        advice = "if your runs never overlap, pass `no_overlap`"
        if must_lock:
            risk = "so two runs at once could lose each other's URLs"
            raise PublishError(f"{problem}, {risk}; {advice}", code="lock-unavailable")
        warn("lock-unavailable", f"{problem}, so run only one job on it at a time; {advice}")

    def _headers(self, name: str) -> Headers:
        """Those of the object that is replaced, and else the ones that the user gave."""
        try:
            cache_control, acl = self._cloud.cache_control(self._path(name)), self._read_acl(name)
        except FileNotFoundError:
            cache_control, acl = None, self._acl
            if not acl and self._index_name in self._md5s:
                acl = self._read_acl(self._index_name)
            if not acl:
                self._new_without_acl = f"{self}/{name}"
        self._has_kept_an_acl |= bool(acl)
        return Headers(content_type(name), cache_control or self._cache_control, acl or self._acl)

    def _read_acl(self, name: str) -> Any:
        try:
            return self._cloud.acl(self._path(name))
        except PermissionError as error:
            self._why_acls_unread = str(error)
            return None

    def _finish_acls(self) -> None:
        """Set the ACLs that earlier runs could not, and say why files may still be unreadable."""
        with talking_to(str(self)):
            try:
                self._cloud.repair_acls(self._root)
            except (UnsupportedError, PermissionError) as error:
                self._why_acls_unset = str(error)
        if self._why_acls_unset:
            cause = " ".join(self._why_acls_unset.split())
            warn("acl-not-set", f"{self} took the files, but not their ACLs ({cause})")
        if self._why_acls_unread and not self._acl:
            text = "the ACLs in %s cannot be read (%s), so a replaced file does not keep its own"
            log.info(text, self, self._why_acls_unread)
        if self._has_kept_an_acl and self._new_without_acl:
            warn(
                "acl-not-set",
                f"{self._new_without_acl} is new, so it lacks the ACL of the files beside it and "
                "may not be readable; delete it and pass `acl='public-read'`",
            )
