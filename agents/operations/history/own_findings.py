"""What a copy has read, or will read, from episodes whose findings the original's unlearns concern."""

from collections import defaultdict
from collections.abc import Iterable

from mnemolog.actors.requests import upkeep
from mnemolog.actors.requests.erasure import extractions
from mnemolog.actors.requests.erasure.extractions import Extractions
from mnemolog.actors.requests.generic import ReadFunction
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.events import Event, to_event
from mnemolog.eventlog.rows import Row
from mnemolog.operations.history import erasure_ledger
from mnemolog.operations.history.erasure_ledger import Entry, ErasureLedger, Original


class OwnFindings:
    def __init__(self, client: ScopeClient, ledger: ErasureLedger, original: Original | None) -> None:
        """Without the `original`, there is nothing to give an episode that this store has not read."""
        self._client, self._store, self._original = client, client.connection.open_store, original
        ours = erasure_ledger.stored(self._store, ledger.episodes)
        self._salts = {
            id_: one.salt for id_, one in ours.items() if one.salt and one.hash == ledger.hashes.get(id_)
        }
        self._theirs = {episode: ledger.episodes[episode] for episode in self._salts}
        self.refresh()

    def refresh(self) -> None:
        self._ours = Extractions(self._store, {one.scope for one in self._theirs.values()})

    def settle(self) -> None:
        """See to it that no episode is left for this store's extractor to read later."""
        if self._original is None and (unread := self._unextracted() | self._unread()):
            self._client.ask_scopes(upkeep.FlushScope(), sorted({self._theirs[one].scope for one in unread}))
            self.refresh()
        results: defaultdict[str, dict[int, list[Event]]] = defaultdict(dict)
        for episode in self._unextracted():
            kept = (
                self._original.kept(self._original.extractions.in_background[episode])
                if self._original
                else []
            )
            results[self._theirs[episode].scope][episode] = _events(kept)
        readings = self._readings(self._theirs)
        if scopes := results.keys() | readings.keys():
            self._client.ask_each_scope(
                {scope: extractions.Adopt(results[scope], readings[scope]) for scope in scopes}
            )
            self.refresh()

    def awaits(self, entry: Entry) -> bool:
        """Whether this store has yet to read an episode that the unlearn concerns, or may read it again."""
        episodes = {*entry.lost, *entry.basis} & self._theirs.keys()
        asked = {
            scope: ReadFunction(extractions.awaited, (readings,), {}, catch_up=False)
            for scope, readings in self._readings(episodes).items()
        }
        return bool(
            episodes & self._unextracted()
            or self._unguarded(entry, set())
            or any(any(self._client.ask_scopes(request, [scope])) for scope, request in asked.items())
        )

    def selected(self, entry: Entry) -> set[int]:
        """This store's counterparts of what the unlearn selects, if they still have content."""
        return {
            row.id
            for episode, kinds in entry.lost.items()
            for row, wording in self._own(episode)
            if row.kind in kinds and wording not in self._theirs[episode].kept
        }

    def suppressed(self, entry: Entry) -> set[int]:
        """This store's counterparts of the assertions that may give rise to no belief."""
        return {
            row.id
            for episode, basis in entry.basis.items()
            for row, wording in self._own(episode)
            if wording in basis
        }

    def placeholders(self, entry: Entry, going: set[int]) -> set[int]:
        """Write one for each episode that would otherwise give an unlearned fact when it is read again."""
        episodes = defaultdict(list)
        for episode in sorted(self._unguarded(entry, going)):
            episodes[self._theirs[episode].scope].append(episode)
        return {
            placeholder
            for scope, some in episodes.items()
            for part in self._client.ask_scopes(extractions.AddPlaceholders(some), [scope])
            for placeholder in part
        }

    def _unextracted(self) -> set[int]:
        return {id_ for id_, one in self._theirs.items() if one.extracted} - self._ours.in_background.keys()

    def _unread(self) -> set[int]:
        return {id_ for id_, one in self._theirs.items() if one.read} - self._ours.latest.keys()

    def _readings(self, episodes: Iterable[int]) -> defaultdict[str, list[extractions.Reading]]:
        """By scope, the original's readings in force of those episodes that no reader has read here."""
        found: defaultdict[str, list[extractions.Reading]] = defaultdict(list)
        if (original := self._original) is None:
            return found
        for episode in sorted(self._unread().intersection(episodes)):
            row = original.extractions.latest[episode]
            if (event := to_event(row)) and original.hidden.isdisjoint(row.sources):
                kept = original.kept(original.extractions.findings[episode])
                findings = _events([one for one in kept if one.sources[0] == row.id])
                found[row.scope].append(extractions.Reading(event, list(row.sources), findings))
        return found

    def _unguarded(self, entry: Entry, going: set[int]) -> set[int]:
        """The episodes from which a reader could bring back what was unlearned, as none is retracted."""
        episodes = self._theirs.keys() & entry.lost_to_reader
        if self._original is None and entry.basis:
            episodes |= self._unread() & entry.basis.keys()
        if not episodes:
            return episodes
        retracted = self._client.connection.control().retracted | going
        return episodes - {self._ours.episodes.get(event) for event in retracted}

    def _own(self, episode: int) -> list[tuple[Row, str]]:
        """The findings that only this store has, with their wording hashes. The others are matched by id."""
        if (theirs := self._theirs.get(episode)) is None:
            return []
        return [
            (row, erasure_ledger.wording_hash(row, self._salts[episode]))
            for row in self._ours.findings.get(episode, ())
            if not row.erased and erasure_ledger.short(row.content_hash) not in theirs.findings
        ]


def _events(rows: list[Row]) -> list[Event]:
    return [event for event in map(to_event, rows) if event is not None]
