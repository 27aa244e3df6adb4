"""A storage backend in memory, which takes the same steps as the local one and can be stopped at each."""

import contextlib
import itertools

from mnemolog.eventlog import backends
from mnemolog.eventlog.errors import CommitUnknownError, IoError
from mnemolog.eventlog.storage import TEMPORARY_PREFIX


class Crash(BaseException):
    """The process is dead. No handler of its own can do anything more."""


class Failure(Exception):
    """The step fails. After a file is linked, this is a lost reply."""


class Disk:
    def __init__(self):
        self.files = {}
        self.unsynced = set()
        self.numbers = itertools.count()

    def lose_power(self):
        for name in self.unsynced:
            self.files.pop(name, None)
        self.unsynced = set()


class MemoryStorage:
    """One process's view of a disk. `on_step(step, name)` may raise `Crash` or `Failure`, or take its time.

    The steps are read, list, delete and sync; and write, link and reply, which make up a `create`.
    """

    location = "memory"

    def __init__(self, disk=None, on_step=None, on_write=None):
        self.disk = disk or Disk()
        self.on_step = on_step
        self._on_write = on_write
        self._dead = False

    def create(self, name, data):
        files, folder = self.disk.files, _folder_of(name)
        created = None
        while created is None:  # until no sweep has taken the temporary file
            self._step("write", name)
            temporary = f"{folder}/{TEMPORARY_PREFIX}{next(self.disk.numbers)}"
            files[temporary] = data
            if self._on_write:
                self._on_write(data)
            try:
                self._step("link", name)
                if temporary in files:
                    if created := name not in files:
                        files[name] = data
                        self.disk.unsynced.add(name)
                    self._step("reply", name)
            finally:
                if not self._dead:
                    files.pop(temporary, None)
        self._synced(folder)
        return created

    def read(self, name, start=0, length=-1):
        self._step("read", name)
        data = self.disk.files.get(name)
        return data and data[start : None if length < 0 else start + length]

    def list(self, folder):
        self._step("list", folder)
        prefix = f"{folder}/" if folder else ""
        inside = (name.removeprefix(prefix) for name in tuple(self.disk.files) if name.startswith(prefix))
        return list(dict.fromkeys(name.partition("/")[0] for name in inside))

    def delete(self, folder, names):
        for name in names:
            self._step("delete", f"{folder}/{name}")
            self.disk.files.pop(f"{folder}/{name}", None)
        if names:
            self._synced(folder)

    def sync(self, folder):
        self._step("sync", folder)
        self._synced(folder)

    def turn(self, folder):
        return contextlib.nullcontext()

    def _synced(self, folder):
        self.disk.unsynced -= {name for name in tuple(self.disk.unsynced) if _folder_of(name) == folder}

    def _step(self, step, name):
        if self._dead:
            raise Crash
        try:
            if self.on_step:
                self.on_step(step, name)
        except Crash:
            self._dead = True
            raise
        except Failure:
            raise (CommitUnknownError if step == "reply" else IoError)(f"{step} of {name} failed") from None


def once(step, part_of_name, *actions):
    """An `on_step` that takes these actions at the first such step. An exception class is raised."""
    waiting = list(actions)

    def on_step(current, name):
        while waiting and current == step and part_of_name in name:
            action = waiting.pop(0)
            if isinstance(action, type):
                raise action
            action()

    return on_step


def _folder_of(name):
    return name.rpartition("/")[0]


def remove_folder(storage, folder):
    """In place of `backends.remove_folder`, which knows only folders and buckets."""
    backends.delete_files(storage, [name for name in storage.disk.files if name.startswith(f"{folder}/")])
