"""The driver of the drills between hosts. It does as its standard input tells it."""

import itertools
import json
import os
import pickle
import sys
import threading
import time
import traceback

import ray
from actor_groups import actors_of
from answers import stored_texts

from mnemolog import BatchError, CommitUnknownError, Memory, MnemologError, UnlearnTarget

PARTITIONS = 4


class Driver:
    """Each of its writes stores a note and a secret, without an idempotency key, and goes into a journal."""

    def open(self, store, options):
        options = {"runtime": "ray", "ray_address": "head:6379", **options}
        self.db = Memory.open(store, encoder="lexical", partitions=PARTITIONS, **options)

    def write(self, journal, name, agents, secret):
        """Start a thread for each owner, and one that writes to all the agents in a batch."""
        self.secret, self._stopping = secret, threading.Event()
        scopes = [f"agent {number}" for number in range(agents)]
        by_owner = {int(self.db.scope(scope)._client.scope_id[:4]) % 2: [scope] for scope in scopes}
        self._writers = [
            threading.Thread(target=self._write, args=(journal, f"{name}.{number}", some))
            for number, some in enumerate([*by_owner.values(), scopes])
        ]
        for writer in self._writers:
            writer.start()
        return [f"{name}.{number}" for number in range(len(self._writers))]

    def _write(self, journal, writer, scopes):
        def note(**entry):
            with open(journal, "a") as file:
                file.write(json.dumps({"writer": writer, "text": text, "began": began, **entry}) + "\n")

        for number in itertools.count():
            if self._stopping.wait(0.2):
                return
            text, secret, began = f"note {writer}.{number}", self.secret, time.monotonic()
            items = [text, {"text": f"{secret} of {writer}.{number}", "source": secret}]
            note(outcomes=dict.fromkeys(scopes, "unknown"))
            try:
                results = self.db.observe_batch([(scope, item) for scope in scopes for item in items])[::2]
            except BatchError as error:
                results = error.results[::2]
            except MnemologError as error:
                results = [error] * len(scopes)
            errors = sorted({str(one) for one in results if isinstance(one, MnemologError)})
            outcomes = dict(zip(scopes, map(_outcome, results), strict=True))
            note(outcomes=outcomes, errors=errors, ended=time.monotonic())

    def use_secret(self, secret):
        self.secret = secret

    def stop_writing(self):
        self._stopping.set()
        for writer in self._writers:
            writer.join()

    def purge(self, secret):
        report = self.db.unlearn(UnlearnTarget.source(secret), "asked", scopes="all")
        self.db.purge(report.audit_id)
        return self.db.audit(report.audit_id).content_gone

    def status(self):
        return self.db.status()

    def texts(self, scopes):
        """By scope, once the owners have been found to agree with a replay of the files."""
        assert self.db.flush() == []
        assert [scope for scope in scopes if self.db.scope(scope).stats().pending] == []
        digests = {scope: self.db.scope(scope).state_digest() for scope in scopes}
        assert self.db.replay().digests.items() >= digests.items()
        assert self.db.verify().ok
        return {scope: stored_texts(self.db.scope(scope)) for scope in scopes}

    def consolidate(self, scopes):
        for scope in map(self.db.scope, scopes):
            scope.observe("Ines likes tea.")
            scope.consolidate()

    def gpus_seen(self):
        look = lambda _: os.getenv("CUDA_VISIBLE_DEVICES")  # noqa: E731
        return {name: ray.get(actor.__ray_call__.remote(look)) for name, actor in actors_of(self.db).items()}

    def objects(self):
        storage = self.db._client.connection.store.storage
        return {name: storage.read(name) or b"" for name in storage.sizes()}

    def is_alive(self, host):
        return any(node["Alive"] for node in ray.nodes() if node["NodeManagerHostname"] == host)

    def clock_of(self, host):
        """How far its wall clock is ahead of this one."""
        (address,) = {
            node["NodeManagerAddress"] for node in ray.nodes() if node["NodeManagerHostname"] == host
        }
        read = ray.remote(num_cpus=0, resources={f"node:{address}": 0.001})(lambda: time.time())
        return ray.get(read.remote()) - time.time()


def _outcome(result):
    if isinstance(result, MnemologError):
        return "unknown" if isinstance(result, CommitUnknownError) else "refused"
    return "stored"


def obey():
    driver, replies = Driver(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(driver, method)(*arguments)
        except Exception:
            reply = AssertionError(traceback.format_exc())
        pickle.dump(reply, replies)
        replies.flush()
