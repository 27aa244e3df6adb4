"""An actor's check that its host still reaches the store, and what follows if it does not.

A request to a store that is cut off waits for minutes, in which its actor looks healthy. So an actor checks
whenever a call is slow or has met a storage error. It gives way only to a host that does reach the store:
when the store itself is down, a move would just throw the loaded scopes away.
"""

import threading
import time
from typing import NamedTuple, Protocol

# As shares of `actor_timeout`. With a new actor's start, a move should take less than twice that.
_FIRST_LOOK = 1 / 3
_SECOND_LOOK = 1 / 10
_PAUSE = 1 / 10


class Move(NamedTuple):
    """An actor's answer to anything: end me, and send the call to my successor."""

    reason: str


class Stranded(NamedTuple):
    """No host has reached the store for `actor_timeout`. Calls fail until one does."""

    reason: str


class Surroundings(Protocol):
    def problem_here(self, seconds: float) -> str | None:
        """Why this host does not reach the store in that time."""

    def problems_elsewhere(self, seconds: float) -> list[str] | None:
        """The same for each other host, or None as soon as one does."""

    def give_way(self, problem: str) -> None:
        """Keep new actors off this host."""


class StoreWatch:
    def __init__(self, surroundings: Surroundings, timeout: float) -> None:
        self.problem: str | None = None
        self.verdict: Move | Stranded | None = None
        self._surroundings, self._timeout = surroundings, timeout
        self._checking = self._judged = False
        self._changed = threading.Condition()

    def check(self) -> None:
        """Begin a check, unless one is under way. It goes on for as long as there is a problem."""
        with self._changed:
            if not self._checking:
                self._checking, self._judged = True, False
                threading.Thread(target=self._run, name="mnemolog-store-watch", daemon=True).start()

    def checked_problem(self) -> str | None:
        with self._changed:
            self.check()
            self._changed.wait_for(lambda: self._judged or self.problem)
            return self.problem

    def checked_verdict(self) -> Move | Stranded | None:
        with self._changed:
            self.check()
            self._changed.wait_for(lambda: self._judged)
            return self.verdict

    def _run(self) -> None:
        began = time.monotonic()
        try:
            while problem := self._surroundings.problem_here(self._timeout * _FIRST_LOOK):
                with self._changed:
                    self.problem = problem
                    self._changed.notify_all()
                verdict = self.verdict if isinstance(self.verdict, Move) else self._judge(problem, began)
                with self._changed:
                    self.verdict, self._judged = verdict, True
                    self._changed.notify_all()
                time.sleep(self._timeout * _PAUSE)
        finally:
            with self._changed:
                self.problem = self.verdict = None
                self._checking, self._judged = False, True
                self._changed.notify_all()

    def _judge(self, problem: str, began: float) -> Move | Stranded | None:
        if (others := self._surroundings.problems_elsewhere(self._timeout * _FIRST_LOOK)) is not None:
            lasting = time.monotonic() - began >= self._timeout
            return Stranded("; ".join([problem, *others])) if lasting else None
        if self._surroundings.problem_here(self._timeout * _SECOND_LOOK) is None:
            return None  # the store was down for all, and has just come back
        self._surroundings.give_way(problem)
        return Move(problem)
