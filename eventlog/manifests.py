"""Manifests: numbered, create-if-absent lists of the packs that replace a log's early segments.

Only the highest number counts. It is never deleted, so a stalled compactor that takes a freed lower
number publishes nothing.
"""

import re
from itertools import repeat
from typing import Any, NamedTuple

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

    @property
    def start(self) -> int:
        """The sequence number before the log's own first: 0, except on a branch."""
        return self.packs[0].first_seq - 1 if self.packs else self.floor.seq


def manifest_folder(log_folder: str) -> str:
    return f"{log_folder}/manifests"


def manifest_path(log_folder: str, number: int) -> str:
    return f"{manifest_folder(log_folder)}/{number:012d}.json"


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
    cites = [pack.pop("cites") for pack in packs]  # beside the packs, where a reader of format 1 passes it by
    floor = manifest.floor
    fields = {"floor": floor.seq, "floor_hash": floor.hash.hex(), "packs": packs, "cites": cites}
    storage.create(manifest_path(log_folder, manifest.number), documents.dump(fields))


def make_durable(storage: Storage, log_folder: str) -> None:
    """Call before deleting what a manifest replaces: it can be read before its writer has synced it."""
    storage.sync(manifest_folder(log_folder))


def newest(storage: Storage, log_folder: str, known: Manifest) -> Manifest:
    """The manifest in force now: `known` itself unless there is a later one."""
    for _ in range(_READ_ATTEMPTS):
        number = _highest(storage, log_folder)
        if number < known.number:
            raise DamagedLogError(f"{manifest_path(log_folder, known.number)} is missing")
        if number == known.number:
            return known
        path = manifest_path(log_folder, number)
        data = storage.read(path)
        # Between the listing and the read, this number may have been freed and taken by a stalled
        # compactor. It is the real one only if it is still the highest afterwards.
        if data is not None and _highest(storage, log_folder) == number:
            return _decode(number, data, path, known.start)
    raise StorageError(f"the manifest of {log_folder} keeps changing faster than it can be read")


def _highest(storage: Storage, log_folder: str) -> int:
    return max((manifest_number(name) or 0 for name in storage.list(manifest_folder(log_folder))), default=0)


def _decode(number: int, data: bytes, path: str, start: int) -> Manifest:
    fields = documents.load(data, path)
    try:
        packs = tuple(map(_decode_pack, fields["packs"], fields.get("cites") or repeat(None)))
        floor = Head(fields["floor"], bytes.fromhex(fields["floor_hash"]))
        ends = [start, *(pack.last_seq for pack in packs)]
        starts = [*(pack.first_seq - 1 for pack in packs), floor.seq]
    except (KeyError, TypeError, ValueError):
        raise DamagedLogError(f"{path} is damaged: it is not a manifest") from None
    if starts != ends:
        raise DamagedLogError(f"{path} is damaged: its packs do not hold every event up to its floor")
    return Manifest(number, floor, packs)


def _decode_pack(fields: dict[str, Any], cites: list[int] | None) -> Pack:
    groups = tuple(Group(**{**group, "span": Span(**group["span"])}) for group in fields["groups"])
    cited = None if cites is None else tuple(map(int, cites))
    return Pack(**{**fields, "groups": groups, "footer": Span(**fields["footer"]), "cites": cited})
