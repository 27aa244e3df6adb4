"""All of one owner's background work: the jobs, the loops that run them, and the waits for them."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from mnemolog.actors.background.consolidation import ConsolidationJob
from mnemolog.actors.background.encoding import EncodingJob
from mnemolog.actors.background.extraction import RULES_PER_SECOND, ExtractionJob
from mnemolog.actors.background.hosting import Host
from mnemolog.actors.background.jobs import BackgroundJob, FailedJob
from mnemolog.actors.background.loop import JobLoop, Scopes
from mnemolog.actors.background.media import MediaJob
from mnemolog.actors.background.outbox import Outbox
from mnemolog.actors.background.reading import READS_PER_SECOND, ReadingJob
from mnemolog.eventlog.storage import Storage
from mnemolog.projections.scope import Scope
from mnemolog.workers.encoding.encoders import EncoderChoice


class _Deadline(threading.local):
    at: float | None = None


class Background:
    def __init__(
        self, scopes: Scopes, storage: Storage, encoder: EncoderChoice | None, host: Host, outbox: Outbox
    ) -> None:
        config, control_log = scopes.config, scopes.control_log
        self.host, self.outbox = host, outbox
        self.encoding = EncodingJob(control_log, encoder, host, config.compute)
        self.encoding.choice(control_log.at_open().encoder)  # refuses another encoder at once
        self.extraction = ExtractionJob(config, host)
        self.media = MediaJob(control_log, storage, config, host)
        self.reading = ReadingJob(config, self.encoding, host)
        # In the order in which to wait for them: each of the last three goes on from the one before.
        jobs: list[BackgroundJob] = [
            self.encoding,
            self.media,
            self.extraction,
            self.reading,
            ConsolidationJob(self.reading, host),
        ]
        self.loops = [JobLoop(scopes, job, in_lulls=job is self.reading) for job in jobs]
        self.encoding_loop, self.media_loop, self.extraction_loop, *self._understanding = self.loops
        self._wait_seconds, self._deadline = config.encode_wait.total_seconds(), _Deadline()

    def notice(self, scope: Scope) -> None:
        """Look for new work in a scope that has changed. The caller holds its partition's lock."""
        self.extraction.ahead.extend(scope)
        for loop in self.loops:
            loop.notice(scope)

    def is_behind(self, scope_id: str) -> bool:
        """Whether a read of the scope may have to wait for a worker."""
        return any(loop.has_work(scope_id) for loop in self.loops)

    @contextlib.contextmanager
    def one_deadline(self) -> Iterator[None]:
        """The brief waits of this thread share one `encode_wait` for the length of the block."""
        outer, self._deadline.at = self._deadline.at, None
        try:
            yield
        finally:
            self._deadline.at = outer

    def wait_briefly(self, scope_id: str, for_encoding: bool) -> None:
        """Wait for the work that a read may wait for. The scope must have caught up."""
        if not self.is_behind(scope_id):
            return
        deadline = self._deadline.at = self._deadline.at or time.monotonic() + self._wait_seconds
        if self.extraction.is_quick:  # after a bulk load, each read would spend its whole wait in vain
            left = max(deadline - time.monotonic(), 0)
            self.extraction_loop.wait_for(scope_id, left, most_rows=self._wait_seconds * RULES_PER_SECOND)
        for loop in self._understanding if self.reading.is_quick else ():
            left = max(deadline - time.monotonic(), 0)
            loop.wait_for(scope_id, left, most_rows=self._wait_seconds * READS_PER_SECOND)
        if for_encoding:
            self.encoding_loop.wait_for(scope_id, max(deadline - time.monotonic(), 0))

    def finish(self, scope_id: str) -> None:
        """Wait for all the work that a scope has now. It must have caught up."""
        for loop in self.loops:
            loop.wait_for(scope_id, None)

    def flush(self, retry: bool) -> None:
        """Wait for all the work of every loaded scope. With `retry`, failed jobs are tried once more."""
        for loop in self.loops:
            loop.flush(retry)
        self.outbox.flush()

    def failures(self, scope_id: str | None = None) -> list[FailedJob]:
        found = [failure for loop in self.loops for failure in loop.failures(scope_id)]
        if self.reading.is_llm:  # to a caller, that is the extractor
            return [
                replace(one, job=self.extraction.name) if one.job == self.reading.name else one
                for one in found
            ]
        return found

    def close(self) -> None:
        self.media.close()
        self.extraction.ahead.close()
        for loop in self.loops:
            loop.stop()
        self.outbox.flush()
