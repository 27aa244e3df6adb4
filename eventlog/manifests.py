"""Manifests: numbered, create-if-absent lists of the packs that replace a log's early segments.

Only the highest number counts. It is never deleted, so a stalled compactor that takes a freed lower
number publishes nothing.
"""

import re
from typing import NamedTuple

from mnemolog.eventlog import documents
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import DamagedLogError, StorageError
from mnemolog.eventlog.packs import Group, Pack, Span
from mnemolog.eventlog.storage import Storage

_NAME = re.compile(r"(\d{12})\.json")
_READ_ATTEMPTS = 100


class Manifest(NamedTuple):
    number: int
    floor: Head  # the last event in the packs; segments up to it are void
    packs: tuple[Pack, ...]


def manifest_folder(log_folder: str) -> str:
    return f"{log_folder}/manifests"


def manifest_number(name: str) -> int | None:
    match = _NAME.fullmatch(name)
    return int(match[1]) if match else None


def publish(storage: Storage, log_folder: str, manifest: Manifest) -> None:
    """Offer a manifest. Whether it won shows in `newest`."""
    packs = [
        {
            **pack._asdict(),
            "groups": [{**group._asdict(), "span": group.span._asdict()} for group in pack.groups],
            "footer": pack.footer._asdict(),
        }
        for pack in manifest.packs
    ]
    fields = {"floor": manifest.floor.seq, "floor_hash": manifest.floor.hash.hex(), "packs": packs}
    storage.create(_path(log_folder, manifest.number), documents.dump(fields))


def newest(storage: Storage, log_folder: str, known: Manifest) -> Manifest:
    """The manifest in force now: `known` itself unless there is a later one."""
    for _ in range(_READ_ATTEMPTS):
        names = storage.list(manifest_folder(log_folder))
        number = max((manifest_number(name) or 0 for name in names), default=0)
        if number < known.number:
            raise DamagedLogError(f"{_path(log_folder, known.number)} is missing")
        if number == known.number:
            return known
        path = _path(log_folder, number)
        data = storage.read(path)
        # Between the listing and the read, this number may have been freed and taken by a stalled
        # compactor. It is the real one only if it is still the highest afterwards.
        if data is not None and storage.list(manifest_folder(log_folder)) == names:
            return _decode(number, data, path)
    raise StorageError(f"the manifest of {log_folder} keeps changing faster than it can be read")


def _path(log_folder: str, number: int) -> str:
    return f"{manifest_folder(log_folder)}/{number:012d}.json"


def _decode(number: int, data: bytes, path: str) -> Manifest:
    fields = documents.load(data, path)
    packs = []
    for pack in fields["packs"]:
        groups = tuple(Group(**{**group, "span": Span(**group["span"])}) for group in pack["groups"])
        packs.append(Pack(**{**pack, "groups": groups, "footer": Span(**pack["footer"])}))
    return Manifest(number, Head(fields["floor"], bytes.fromhex(fields["floor_hash"])), tuple(packs))
