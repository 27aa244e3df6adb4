"""Faults between hosts, under write load. The tests check what they leave, and a benchmark times them.

In each, a secret that was being written as the fault struck is purged while the fault lasts.
"""

import contextlib
import functools
import itertools
import json
import os
import pickle
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from actor_groups import wait_until
from hosts import Cluster
from raw_logs import holding

COMPILER = shutil.which("cc")
_PATIENCE_SECONDS = 400


class Recovery(NamedTuple):
    event: str
    seconds: float  # until each writer had the answer to a call that it began after the event
    load: float  # the machine's, over the last minute


class RemoteDriver:
    """A `host_driver.Driver` on a host."""

    def __init__(self, cluster, host, environment=()):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = cluster.python(host, ["driver"], environment, **pipes)

    def __getattr__(self, method):
        return functools.partial(self._call, method)

    def _call(self, method, *arguments):
        pickle.dump((method, arguments), self._process.stdin)
        self._process.stdin.flush()
        if isinstance(reply := pickle.load(self._process.stdout), Exception):
            raise reply
        return reply


class Drills:
    """All but the last two end as they began: with an owner on each of two hosts, and the writers at work."""

    def __init__(self, cluster, actor_timeout, agents):
        self.recoveries = []
        self._cluster, self._hosts, self._timeout, self._agents = (
            cluster,
            cluster.hosts,
            actor_timeout,
            agents,
        )
        self._victim = cluster.workers[-1]
        self._journal = cluster.network.folder / "journal"
        self._journal.touch()
        self._numbers, self._purged = itertools.count(), []
        self._secret = f"marzipan{next(self._numbers)}x"
        self._start_driver()
        self._answered_since(time.monotonic())
        self._working = self._owners_hosts()
        assert len(self._working) == 2

    def cut_from_the_bucket(self):
        victim, bucket = self._hosts[self._victim], self._hosts["bucket"]
        with self._losing_no_call():
            with self._timed("cut from the bucket"):
                victim.cut_from(bucket)
            self._require_moved(f"{victim.name} cannot reach the store")
            self._purge()
            victim.join_again(bucket)
            self._spread_out_again(time.monotonic())

    def cut_from_ray(self):
        self._cut("cut from Ray", set(self._hosts) - {"bucket", self._victim})

    def cut_from_all(self):
        """Its owner wakes with a write in hand that has since been stored by another, and purged."""
        self._cut("cut from Ray and the bucket", set(self._hosts) - {self._victim})

    def kill_a_host(self):
        with self._losing_no_call():
            with self._timed("power off"):
                self._hosts[self._victim].power_off()
            self._require_moved(self._victim)
            self._purge()
            self._join()
            self._spread_out_again(time.monotonic())

    def skew_a_clock(self):
        """By minutes, which changes nothing, and then by more than a bucket accepts in a signature."""
        offset = self._cluster.network.folder / "offset"
        with self._losing_no_call():
            owners = {owner.pid for owner in self._driver.status().owners}
            offset.write_text("+300")
            assert 200 < self._driver.clock_of(self._victim) < 400
            self._purge()
            assert {owner.pid for owner in self._driver.status().owners} == owners
            with self._timed("clock an hour ahead"):
                offset.write_text("+3600")
            self._require_moved("this machine's clock is wrong")
            self._purge()
            offset.write_text("+0")

    def lose_the_bucket(self):
        """Calls fail, and no owner moves."""
        bucket, owners = self._hosts["bucket"], {owner.pid for owner in self._driver.status().owners}
        others = [host for host in self._hosts.values() if host is not bucket]
        with self._timed("bucket lost to all, until the error", failing=True):
            bucket.cut_from(*others)
        errors = " ".join(error for entry in self._entries()[-3:] for error in entry.get("errors", ()))
        assert all(f"{host} cannot reach the store" in errors for host in self._working), errors
        with self._timed("bucket back"):
            bucket.join_again(*others)
        assert {owner.pid for owner in self._driver.status().owners} == owners
        self._purge()

    def lose_the_head(self):
        """The driver goes with it. Ray is started again on every host."""
        self._purge()
        with self._timed("head lost, Ray and the driver started again"):
            self._hosts["head"].power_off()
            for name in self._cluster.workers:
                self._hosts[name].power_off()
            self._cluster.start_ray()
            self._start_driver()
        self._purge()

    def check(self):
        """No acknowledged write is lost or doubled, no refused one is stored, and nothing purged is back."""
        self._driver.stop_writing()
        last = {entry["text"]: entry["outcomes"] for entry in self._entries()}
        expected = {(scope, text): outcome for text in last for scope, outcome in last[text].items()}
        stored = self._driver.texts(sorted({scope for scope, _ in expected}))
        found = Counter((scope, text) for scope, texts in stored.items() for text in texts)
        allowed = {"stored": [1], "refused": [0], "unknown": [0, 1]}
        assert {
            write: found[write] for write, said in expected.items() if found[write] not in allowed[said]
        } == {}
        assert max(found.values()) == 1
        assert self._holding(self._secret), "the search must be able to find a secret"
        for secret in self._purged:
            assert [text for _, text in found if secret in text] == []
            assert self._holding(secret) == []
        self._start_writing()
        return sum(outcome == "stored" for outcome in expected.values())

    def _holding(self, secret):
        return holding(self._driver.objects(), secret)

    def _cut(self, event, names):
        victim, others = self._hosts[self._victim], [self._hosts[name] for name in names]
        with self._losing_no_call():
            with self._timed(event):
                victim.cut_from(*others)
            self._require_moved(victim.name)
            self._purge()
            victim.join_again(*others)
            healed = time.monotonic()
            time.sleep(self._timeout)  # in which what ran on there may act
            self._spread_out_again(healed)

    def _join(self):
        """The writers rest meanwhile, or on few cores the node would miss Ray's deadlines for starting."""
        self._driver.stop_writing()
        self._cluster.join(self._victim)
        self._start_writing()

    def _start_driver(self):
        self._driver = RemoteDriver(self._cluster, "head")
        self._driver.open(self._cluster.store, {"actor_timeout": self._timeout})
        self._start_writing()

    def _start_writing(self):
        self._writers = self._driver.write(
            str(self._journal), next(self._numbers), self._agents, self._secret
        )

    def _purge(self):
        purged, self._secret = self._secret, f"marzipan{next(self._numbers)}x"
        self._driver.use_secret(self._secret)
        self._answered_since(time.monotonic())
        assert self._driver.purge(purged)
        self._purged.append(purged)

    def _require_moved(self, why):
        status = self._driver.status()
        assert {owner.host for owner in status.owners} == self._working - {self._victim}, status
        assert any(why in (owner.replaced or "") for owner in status.owners), status
        assert not any(owner.problem for owner in status.owners), status
        if "store" in why:  # a host that Ray has given up is not listed
            assert why in status.avoided_hosts[self._victim], status

    def _spread_out_again(self, began):
        def are_spread():
            time.sleep(0.5)
            if not self._driver.is_alive(self._victim):  # Ray has given it up, so it must join anew
                self._hosts[self._victim].power_off()
                self._join()
            return self._owners_hosts() == self._working

        wait_until(are_spread, _PATIENCE_SECONDS)
        self._record("host back, until the owners are spread", time.monotonic() - began)
        self._answered_since(time.monotonic())
        calls = [entry for entry in self._entries() if entry.get("ended", 0) > began]
        self._record("the slowest call meanwhile", max(call["ended"] - call["began"] for call in calls))

    def _owners_hosts(self):
        return {owner.host for owner in self._driver.status().owners if owner.answering}

    @contextlib.contextmanager
    def _timed(self, event, failing=False):
        began = time.monotonic()
        yield
        self._record(event, self._answered_since(time.monotonic(), failing) - began)

    def _record(self, event, seconds):
        self.recoveries.append(Recovery(event, seconds, os.getloadavg()[0]))

    @contextlib.contextmanager
    def _losing_no_call(self):
        before = len(self._entries())
        yield
        assert [entry["errors"] for entry in self._entries()[before:] if entry.get("errors")] == []

    def _answered_since(self, moment, failing=False):
        """Wait until each writer has had a call succeed that it began after `moment`. Returns when."""

        def last_first_answer():
            time.sleep(0.2)
            firsts = {}
            for entry in self._entries():
                if entry["began"] > moment and "ended" in entry and bool(entry["errors"]) == failing:
                    firsts.setdefault(entry["writer"], entry["ended"])
            return firsts.keys() >= set(self._writers) and max(firsts.values())

        return wait_until(last_first_answer, _PATIENCE_SECONDS)

    def _entries(self):
        return [json.loads(line) for line in self._journal.read_text().split("\n")[:-1]]


@contextlib.contextmanager
def drilling(folder, workers=("east", "west"), actor_timeout=10, agents=8, fake_clock=False):
    """With one worker, the head has the other owner."""
    with contextlib.closing(Cluster(folder, workers, head_works=len(workers) == 1)) as cluster:
        if fake_clock:  # which `skew_a_clock` needs
            (offset := cluster.network.folder / "offset").write_text("+0")
            source, library = Path(__file__).with_name("skewed_clock.c"), offset.with_name("skewed_clock.so")
            subprocess.run([COMPILER, "-shared", "-fPIC", "-o", library, source], check=True)
            cluster.environments[workers[-1]] = {"LD_PRELOAD": str(library), "CLOCK_OFFSET": str(offset)}
        cluster.start()
        yield Drills(cluster, actor_timeout, agents)


ALL = [
    Drills.cut_from_the_bucket,
    Drills.cut_from_ray,
    Drills.cut_from_all,
    Drills.kill_a_host,
    Drills.lose_the_bucket,
    Drills.skew_a_clock,
    Drills.lose_the_head,
]
