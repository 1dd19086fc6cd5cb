"""Finds and locks the ledger's file, on disk or in a bucket, and ties it to its destination."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError, InputError, PublishError
from sitemapsmith.masking import masked
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.publishing.destination import is_url
from sitemapsmith.storage.stores import Folder, Store, busy, temporary_folder, writing_to

_POLL_SECONDS = 0.1
_LOCK = """
    PRAGMA page_size = 16384;
    PRAGMA cache_size = -8000;
    PRAGMA temp_store = FILE;
    PRAGMA secure_delete = OFF;
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
"""


@contextmanager
def open_ledger(settings: SyncSettings, store: Store) -> Iterator[Ledger]:
    """Open or create the ledger of a store, locked and in a transaction."""
    with ExitStack() as stack:
        place = _in_bucket if is_url(settings.ledger) else _on_disk
        path, name, save = place(settings, store, stack)
        with using_ledger(name):
            db = stack.enter_context(closing(_connect(path, time.monotonic() + settings.wait)))
            stack.callback(_roll_back, db, path)
            ledger = Ledger(db, name, save)
            _bind(ledger, path, store)
        yield ledger


@contextmanager
def using_ledger(name: str) -> Iterator[None]:
    """Explain SQLite's errors. Keep the user's code outside: it may use SQLite too."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise InputError(
                f"{name} is damaged or is not a ledger ({error}); "
                "name a new file, and it is rebuilt from the published sitemaps",
                code="ledger-damaged",
            ) from error
        if code.startswith("SQLITE_BUSY"):
            raise busy(name) from error
        raise PublishError(
            f"cannot write {name} or its temporary files: {error}", code="write-failed"
        ) from error


# A local file for SQLite, the ledger's name in messages, and what to call after each commit.
_Place = tuple[Path, str, Callable[[], None]]


def _on_disk(settings: SyncSettings, store: Store, stack: ExitStack) -> _Place:
    path = Path(settings.ledger)
    if isinstance(store, Folder) and _real(path).is_relative_to(_real(store.path)):
        raise _would_be_public(settings.ledger, store)
    if settings.dry_run and not path.exists():
        path = stack.enter_context(temporary_folder()) / path.name
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path, settings.ledger, lambda: None


def _in_bucket(settings: SyncSettings, store: Store, stack: ExitStack) -> _Place:
    """The run works on a copy, and a commit counts once that is uploaded."""
    from sitemapsmith.storage.bucket import Bucket

    prefix, _, name = settings.ledger.rpartition("/")
    is_object = name and not prefix.endswith("/")
    bucket = Bucket(prefix, name, no_overlap=settings.no_overlap) if is_object else None
    if not (bucket and bucket.is_cloud):
        raise SyncSettings.ledger.error("must be a file, or an object such as s3://private/shop.db")
    if bucket.is_inside(store):
        raise _would_be_public(f"{bucket}/{name}", store)

    claim = bucket.claim(settings.wait, must_lock=True)
    path = stack.enter_context(temporary_folder() if settings.dry_run else claim) / "ledger.db"
    uploaded = _digest(path) if bucket.get(name, path) else b""

    def save() -> None:
        nonlocal uploaded
        if (present := _digest(path)) != uploaded:
            bucket.put(str(path), name)
            uploaded = present

    return path, f"{bucket}/{name}", save


def _roll_back(db: sqlite3.Connection, path: Path) -> None:
    """A first run that failed leaves no file."""
    with suppress(OSError, sqlite3.Error):
        db.rollback()
        if not path.stat().st_size:
            path.unlink()


def _connect(path: Path, deadline: float) -> sqlite3.Connection:
    """SQLite could wait for the lock itself, but it would not hear Ctrl-C meanwhile."""
    while True:
        db = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            return db.executescript(_LOCK).connection
        except sqlite3.Error as error:
            db.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                raise
        time.sleep(_POLL_SECONDS)


def _bind(ledger: Ledger, path: Path, store: Store) -> None:
    """Tie the ledger to its store, by the store's real, relative and typed paths.

    Any one of them will do later. So the ledger may move alone or with the folder, and a symlink
    may lead to a new release.
    """
    facts = {"destination": str(store)}
    if isinstance(store, Folder):
        real, typed = _real(store.path), _as_typed(store.path)
        facts["destination"] = real.as_posix()
        if typed != real:  # a run by the real path keeps the link that an earlier run came by
            facts["linked_destination"] = typed.as_posix()
        if not is_url(ledger.name):
            with suppress(ValueError):  # on another Windows drive
                relative = os.path.relpath(real, _real(path).parent)
                facts["relative_destination"] = Path(relative).as_posix()
    owner = masked(ledger.fact("destination"))  # the first release stored a URL's password
    is_known = any(ledger.fact(fact) == value for fact, value in facts.items())
    if owner not in ("", facts["destination"]) and not is_known:
        raise ConfigError(
            f"`ledger='{ledger.name}'` belongs to {owner}, not to {store}; "
            "name a new file, and it is built from what is published there",
            code="ledger-mismatch",
        )
    for fact, value in facts.items():
        ledger.note(fact, value)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _as_typed(path: Path) -> Path:
    """An absolute path that keeps its symlinks. Only the shell knows the working folder's."""
    shells = Path(os.environ.get("PWD", ""))
    here = shells if shells.is_absolute() and _real(shells) == _real(Path()) else Path.cwd()
    return here / path


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _would_be_public(ledger: str, store: Store) -> ConfigError:
    problem = f"`ledger='{ledger}'` would be served to everyone; put it outside {store}"
    return ConfigError(problem, code="ledger-public")
