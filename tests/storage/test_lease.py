"""The rules of a bucket's lock, on a store in memory whose clock the tests move."""

import itertools
import json
import threading
from types import SimpleNamespace

import pytest

from sitemapsmith import PublishError
from sitemapsmith.storage import lease
from sitemapsmith.storage.clouds import Cloud
from sitemapsmith.storage.lease import LIFETIME, Lease

LOCK = "bucket/.sitemapsmith.lock"


class Memory(Cloud):
    """Holds the one lock object."""

    def __init__(self):
        super().__init__(fs=self)
        self.now = 1_000.0
        self.lock = None
        self.written = threading.Event()
        self._versions = itertools.count(100)

    def sleep(self, seconds):
        self.now += seconds

    def files(self, folder):
        return []

    def cat_file(self, path):
        return self.lock.data

    def rm_file(self, path):
        self.lock = None

    def version_and_age(self, path):
        if not self.lock:
            raise FileNotFoundError(path)
        return self.lock.version, self.now - self.lock.time

    def write_if(self, path, data, version):
        if version != (self.lock and self.lock.version):
            return False
        self.overwrite(data)
        return True

    def overwrite(self, data):
        self.lock = SimpleNamespace(data=data, version=str(next(self._versions)), time=self.now)
        self.written.set()

    def lock_for_another_run(self):
        self.overwrite(json.dumps({"holder": "other", "seconds": LIFETIME}).encode())


@pytest.fixture
def cloud(monkeypatch):
    cloud = Memory()
    clock = SimpleNamespace(time=lambda: cloud.now, monotonic=lambda: cloud.now, sleep=cloud.sleep)
    monkeypatch.setattr(lease, "time", clock)
    return cloud


def held(cloud, wait=0):
    return Lease(cloud, LOCK, "the bucket").held(wait)


def refuse(error):
    def call(*_):
        raise error

    return call


def test_a_lock_keeps_a_second_run_out_and_is_deleted_afterwards(cloud):
    with held(cloud) as obstacle:
        assert not obstacle
        with pytest.raises(PublishError, match="another run"), held(cloud, wait=5):
            pass
        assert cloud.lock
    assert not cloud.lock


def test_a_killed_runs_lock_is_taken_over_once_it_expires_and_no_sooner(cloud):
    cloud.lock_for_another_run()
    start = cloud.now
    with held(cloud, wait=10 * LIFETIME):
        assert cloud.now - start == LIFETIME


def test_of_two_runs_that_find_an_expired_lock_only_the_first_to_write_gets_it(cloud):
    cloud.lock_for_another_run()
    cloud.sleep(LIFETIME)
    write_if = cloud.write_if
    cloud.write_if = lambda *given: cloud.lock_for_another_run() or write_if(*given)
    with pytest.raises(PublishError, match="another run"), held(cloud):
        pass


def test_a_held_lock_is_renewed_in_the_background(cloud, monkeypatch):
    monkeypatch.setattr(lease, "LIFETIME", 0.03)
    with held(cloud):
        cloud.written.clear()
        assert cloud.written.wait(timeout=60)


def test_a_paused_run_finds_that_it_lost_its_lock_and_leaves_the_new_one(cloud):
    ours = Lease(cloud, LOCK, "the bucket")
    with ours.held(0):
        cloud.sleep(LIFETIME)
        cloud.lock_for_another_run()
        with pytest.raises(PublishError, match="lost its lock"):
            ours.confirm()
    assert json.loads(cloud.lock.data)["holder"] == "other"


def test_a_write_whose_answer_was_lost_still_takes_the_lock(cloud):
    write_if = cloud.write_if
    cloud.write_if = lambda *given: write_if(*given) and write_if(*given)
    with held(cloud) as obstacle:
        assert not obstacle


def test_a_lock_that_cannot_be_deleted_holds_up_no_other_run(cloud):
    cloud.rm_file = refuse(PermissionError())
    with held(cloud):
        pass
    assert json.loads(cloud.lock.data)["seconds"] == 0


def test_a_store_that_ignores_conditions_is_found_out(cloud):
    cloud.write_if = lambda path, data, version: cloud.overwrite(data) or True
    with held(cloud) as obstacle:
        assert "ignores the conditions" in obstacle
    assert not cloud.lock


class AzureError(Exception):
    status_code = 403


@pytest.mark.parametrize("error", [PermissionError(), OSError("Forbidden: b/o"), AzureError()])
def test_each_clients_403_means_that_there_is_no_lock(cloud, error):
    cloud.write_if = refuse(error)
    with held(cloud) as obstacle:
        assert "may not write the lock" in obstacle


def test_an_outage_is_not_taken_for_a_store_without_locks(cloud):
    cloud.write_if = refuse(OSError("timed out"))
    with pytest.raises(PublishError, match="timed out"), held(cloud):
        pass
