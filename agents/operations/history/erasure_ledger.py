"""The erasure ledger: all that a copy needs to repeat a store's unlearns, and no content.

An event is named by its id and its content hash, which is salted, so it is the same in every copy and
confirms no guess. What was read from an episode is named by a hash under that episode's salt, so only a
store that still holds the episode can compare it. A blocked name is hashed under the store's key, which is
not in the ledger.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.actors.requests.erasure.extractions import Extractions, wording
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import documents
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.events import HoldPlaced, Learned, NamesBlocked, RetentionSet
from mnemolog.eventlog.lines import Line
from mnemolog.eventlog.rows import Row, log_of
from mnemolog.eventlog.store import Store
from mnemolog.operations import files
from mnemolog.operations.erasure import holds
from mnemolog.operations.proof import certificates, signing
from mnemolog.projections.control import Audit, Status
from mnemolog.projections.erasure.blocked_names import MAX_WORDS, Block

_HASH_BYTES = 16
_Id = Annotated[int, Field(ge=0, lt=2**63)]
_Time = Annotated[int, Field(ge=-62_135_596_800_000_000, lt=253_402_300_800_000_000)]  # µs, years 1 to 9999
_Hex = Annotated[str, Field(pattern="^[0-9a-f]{32,64}$")]
_ScopeId = Annotated[str, Field(pattern="^[0-9]{4}-[0-9a-f]{24}$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ReadEpisode(_Part):
    """An episode that stays, while an unlearn concerns something that was read from it."""

    scope: _ScopeId
    extracted: bool  # by the background extractor
    read: bool  # by a reader
    findings: list[_Hex]  # the content hashes of all that was read from it
    kept: list[_Hex]  # the wording hashes of those that stay


class Entry(_Part):
    """One unlearn that is in force. Its reason and requester are left out, since they are free text."""

    audit_id: _Id
    status: Status
    target_kind: str
    at: _Time
    expires_at: _Time
    counts: dict[str, int]
    scopes: list[_ScopeId]
    request: _Hex  # a keyed hash of what its certificate says of it
    commitment: _Hex | None
    holds: list[_Id]  # the legal holds that keep it from being purged
    events: list[_Id]
    suppressed: list[_Id]
    lost: dict[_Id, list[str]]  # by episode, the kinds of the findings that it selects
    lost_to_reader: list[_Id]  # the episodes that lose a reader's fact
    basis: dict[_Id, list[_Hex]]  # by episode, the wording hashes of the findings that it suppresses
    branch_events: list[tuple[_Id, _Hex]] = []  # the branches' own events that it selects, with their hashes


class BlockEntry(_Part):
    """One block that is in force, as its log has it, but for the reason and the principal."""

    id: _Id
    action: Literal["refuse", "flag"]
    scopes: list[_ScopeId] | None
    names: list[tuple[Annotated[int, Field(ge=0, le=MAX_WORDS)], _Hex]]


class ErasureLedger(_Part):
    format: Literal["mnemolog-erasures-1"] = "mnemolog-erasures-1"
    store_id: _Hex
    origin: _Hex
    issued_at: _Time
    unlearns: list[Entry]
    blocks: list[BlockEntry]
    rules: list[_Id]  # the holds and retention rules in force. Their targets are content, so none is carried
    copies: list[_Id]  # the `copy_taken` events whose location is erased
    dropped_branches: list[_Id] = []  # by their `branch_made` events
    episodes: dict[_Id, ReadEpisode]
    hashes: dict[_Id, _Hex]  # of every event named above. Once two stores part, they reuse ids

    @model_validator(mode="after")
    def _require_hashes(self) -> Self:
        if not self.hashes.keys() >= {one.id for one in self.blocks}:
            raise ValueError("a block has no hash")
        return self

    def reason_for(self, block: BlockEntry) -> str:
        """Of a copy's block that stands for this one. A restored backup has the original's id."""
        return f"block {block.id} ({self.hashes[block.id][:8]}) of store {self.store_id}"

    def blocks_lacking(self, store: Store) -> list[BlockEntry]:
        """Those that a copy has never had, under any id. So one release there ends a block for good."""
        control, shared = (
            ControlLog(store).current(),
            self.shared_with(store, [one.id for one in self.blocks]),
        )
        reasons = {rule.event.reason for rule in control.rules.values()}
        in_force = [_block_entry(one) for one in control.in_force(NamesBlocked)]
        return [
            block
            for block in self.blocks
            if block.id not in shared and self.reason_for(block) not in reasons
            if all(block != one.model_copy(update={"id": block.id}) for one in in_force)
        ]

    def rules_lacking(self, store: Store) -> list[int]:
        return sorted(set(self.rules) - self.shared_with(store, self.rules))

    def branches_to_drop(self, store: Store) -> list[Line]:
        """Those that a copy still has, children first."""
        live = ControlLog(store).current().branches
        shared = self.shared_with(store, [one for one in self.dropped_branches if one in live])
        return [live[one].line for one in sorted(shared, reverse=True)]

    def shared_with(self, store: Store, events: list[int]) -> set[int]:
        return {event for event, one in stored(store, events).items() if one.hash == self.hashes.get(event)}


def _block_entry(block: Block) -> BlockEntry:
    return BlockEntry.model_validate(
        {"id": block.id, "action": block.event.action, "scopes": block.event.scopes, "names": block.target}
    )


class Stored(NamedTuple):
    hash: str
    salt: bytes | None


def stored(store: Store, events: Iterable[int]) -> dict[int, Stored]:
    """Those of the events that the store has. A branch has only its own."""
    return dict(_stored(store, events))


def _stored(store: Store, events: Iterable[int]) -> Iterator[tuple[int, Stored]]:
    by_log: defaultdict[int, list[int]] = defaultdict(list)
    for event in events:
        by_log[log_of(event)].append(event)
    for number, ids in by_log.items():
        log = store.log(number)
        log.refresh()
        for table in log.tables(after=log.start.seq):
            found = table.filter(pc.is_in(table["id"], pa.array(ids, pa.int64())))
            for event, digest, salt in zip(
                *(found[n].to_pylist() for n in ("id", "content_hash", "salt")), strict=True
            ):
                yield event, Stored(short(digest), salt)


def short(content_hash: bytes) -> str:
    return content_hash[:_HASH_BYTES].hex()


def wording_hash(finding: Row, episode_salt: bytes) -> str:
    said = wording(finding).encode(errors="backslashreplace")
    return blake2b(said, key=episode_salt, digest_size=_HASH_BYTES).hexdigest()


class Original:
    """A store's unlearns in force, with the findings that they concern."""

    def __init__(self, store: Store) -> None:
        self._store, self._control = store, ControlLog(store).current()
        self.audits = {one.id: one for one in self._control.audits.values() if one.restored_at is None}
        self.hidden = set(self._control.hidden.tolist())
        self.extractions = Extractions(
            store, {scope for one in self.audits.values() for scope in one.event.scopes}
        )
        named = {*self.hidden, *self._control.suppressed.tolist()}
        findings = self.extractions.findings
        self._named = {
            row.id: (episode, row) for episode, rows in findings.items() for row in rows if row.id in named
        }
        staying = {episode for episode, _ in self._named.values()} - self.hidden
        self._salts = {episode: one.salt for episode, one in stored(store, staying).items() if one.salt}

    def kept(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if not row.erased and row.id not in self.hidden]

    @property
    def may_be_held(self) -> bool:
        hidden = any(one.status == "hidden" for one in self.audits.values())
        return hidden and bool(self._control.in_force(HoldPlaced))

    def ledger(self, now: int, client: ScopeClient | None) -> ErasureLedger:
        """The `client` is on this store. It is needed only if `may_be_held`."""
        control = self._control
        entries = [
            self._entry(one, [hold.id for hold in holds.blocking(client, control, one)] if client else [])
            for one in self.audits.values()
        ]
        copies = {
            *control.redactions,
            *(one.copy for a in self.audits.values() for one in control.redactions_for(a)),
        }
        episodes = sorted({episode for one in entries for episode in (*one.lost, *one.basis)})
        ids = {event for one in entries for event in (one.audit_id, *one.holds, *one.events, *one.suppressed)}
        blocks = [_block_entry(one) for one in control.in_force(NamesBlocked)]
        rules = [one.id for one in control.in_force(HoldPlaced)] + [
            one.id for one in control.in_force(RetentionSet)
        ]
        found = stored(
            self._store, {*ids, *copies, *control.dropped, *episodes, *rules, *(one.id for one in blocks)}
        )
        return ErasureLedger(
            store_id=self._store.id,
            origin=self._store.origin,
            issued_at=now,
            unlearns=entries,
            blocks=blocks,
            rules=rules,
            copies=sorted(copies),
            dropped_branches=sorted(control.dropped),
            episodes={episode: self._episode(episode) for episode in episodes},
            hashes={event: found[event].hash for event in sorted(found)},
        )

    def _episode(self, episode: int) -> ReadEpisode:
        rows = self.extractions.findings[episode]
        return ReadEpisode(
            scope=rows[0].scope,
            extracted=episode in self.extractions.in_background,
            read=episode in self.extractions.latest,
            findings=[short(row.content_hash) for row in rows],
            kept=[wording_hash(row, self._salts[episode]) for row in self.kept(rows)],
        )

    def _entry(self, audit: Audit, held_by: list[int]) -> Entry:
        selected, suppressed = set(audit.selected.tolist()), audit.event.suppressed or []
        # These go with a turn that the unlearn selects. To select them as well would retract them.
        selected -= {
            event
            for event in selected & self._named.keys()
            if not selected.isdisjoint(self.extractions.turns_behind(self._named[event][1]))
        }
        lost, basis = self._by_episode(selected), self._by_episode(suppressed)
        return Entry(
            audit_id=audit.id,
            status=audit.status,
            target_kind=audit.event.target_kind,
            at=audit.at,
            expires_at=audit.event.expires_at,
            counts=audit.event.counts,
            scopes=audit.event.scopes,
            request=certificates.request_hash(self._store, certificates.request_of(self._store.id, audit)),
            commitment=audit.event.commitment,
            holds=held_by,
            events=sorted(selected),
            suppressed=suppressed,
            lost={episode: sorted({row.kind for row in rows}) for episode, rows in lost.items()},
            lost_to_reader=[
                episode
                for episode, rows in lost.items()
                if any(
                    row.kind == Learned.kind and row.sources[0] in self.extractions.readings for row in rows
                )
            ],
            basis={
                episode: [wording_hash(row, self._salts[episode]) for row in rows if not row.erased]
                for episode, rows in basis.items()
            },
            branch_events=[
                (event, one.hash)
                for branch, ids in audit.in_branches.items()
                if (logged := self._control.branches.get(branch))
                for event, one in stored(self._store.on(logged.line), ids.tolist()).items()
            ],
        )

    def _by_episode(self, events: Iterable[int]) -> dict[int, list[Row]]:
        grouped = defaultdict(list)
        for episode, row in (self._named[event] for event in sorted(events) if event in self._named):
            if episode in self._salts:
                grouped[episode].append(row)
        return grouped


class LedgerFile(NamedTuple):
    ledger: ErasureLedger
    sha256: str
    key_sha256: str | None  # of the key that signed it


def save(ledger: ErasureLedger, path: Path, key: signing.PrivateKey | None) -> LedgerFile:
    fields = ledger.model_dump(mode="json")
    document: dict[str, Any] = {**fields, "sha256": documents.checksum(fields)}
    signature = None if key is None else signing.signature(document, key)
    with files.writing(path, files.PUBLIC) as file:
        file.write(json.dumps({**document, "signature": signature}, separators=(",", ":")).encode() + b"\n")
    return LedgerFile(ledger, document["sha256"], None if signature is None else signature["key_sha256"])


def require_replaceable(path: Path, store: Store) -> None:
    """A restored backup's ledger must not take the place of the only record of what was erased since."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        earlier = _parsed(path, files.read_json(path))
    except InvalidInputError:  # it may be the key
        raise InvalidInputError(f"{path} exists, and is no earlier ledger; name another file") from None
    if earlier.origin != store.origin:
        raise InvalidInputError(f"{path} is the ledger of another store; name another file")
    applied = ControlLog(store).current().applied
    others = [one.audit_id for one in earlier.unlearns if one.request not in applied]
    lacking = [f"unlearn {one}" for one in sorted(set(others) - earlier.shared_with(store, others))]
    lacking += [f"block {one.id}" for one in earlier.blocks_lacking(store)]
    lacking += [f"the drop of branch {one.name!r:.60}" for one in earlier.branches_to_drop(store)]
    if lacking:
        raise InvalidInputError(
            f"the ledger {path} has {lacking[0]}, which this store lacks; apply it first, or name "
            "another file"
        )


def load(path: Path, public_key: object) -> LedgerFile:
    ledger = _parsed(path, document := files.read_json(path))
    if problem := signing.problem_with(document, public_key, "the ledger"):
        raise InvalidInputError(problem)
    return LedgerFile(
        ledger, document["sha256"], document["signature"] and document["signature"]["key_sha256"]
    )


def _parsed(path: Path, document: dict[str, Any]) -> ErasureLedger:
    fields = {name: value for name, value in document.items() if name not in ("sha256", "signature")}
    if len(fields) + 2 != len(document) or not str(fields.get("format")).startswith("mnemolog-erasures-"):
        raise InvalidInputError(f"{path} is not a whole erasure ledger, as `mnemolog erasures` writes it")
    if document["sha256"] != documents.checksum(fields):
        raise InvalidInputError(f"the ledger {path} was changed: its checksum does not match")
    try:
        return ErasureLedger.model_validate(fields)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InvalidInputError(
            f"the ledger {path} is malformed at {place!r:.60}, or of a newer release"
        ) from None
