"""Runs threads one at a time, in an order that a seed decides."""

import threading

_PATIENCE_SECONDS = 120


class Scheduler:
    def __init__(self, rng):
        self._rng = rng
        self._gates = {}
        self._stalled = {}  # who waits, and for what
        self._errors = []
        self._finished = threading.Event()

    def run(self, tasks):
        """Run each named function to its end, and raise the first error that any of them met."""
        self._gates = {name: threading.Semaphore(0) for name in tasks}
        for name, task in tasks.items():
            threading.Thread(target=self._run, args=(name, task), daemon=True).start()
        self._hand_over()
        assert self._finished.wait(_PATIENCE_SECONDS), "the schedule is stuck"
        if self._errors:
            raise self._errors[0]

    def pause(self, name, until=None):
        """Let others run: for a while, or until a condition holds or nobody else can."""
        if until is not None:
            self._stalled[name] = until
        self._hand_over()
        self._gates[name].acquire()
        self._stalled.pop(name, None)

    def _run(self, name, task):
        self._gates[name].acquire()
        try:
            task()
        except BaseException as error:
            self._errors.append(error)
        del self._gates[name]
        self._hand_over()

    def _hand_over(self):
        ready = [name for name in self._gates if name not in self._stalled or self._stalled[name]()]
        if self._gates:
            self._gates[self._rng.choice(ready or list(self._gates))].release()
        else:
            self._finished.set()
