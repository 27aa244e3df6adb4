"""Deleting the media files that were purged, or that a writer left before it could store their episode.

A file that no event names may belong to a writer that is only slow. So its key is first discarded in the
scope's log. A write that comes before that keeps its file, and one that comes after writes it again.
"""

from dataclasses import dataclass

from mnemolog.actors.requests.base import Command
from mnemolog.actors.requests.transaction import Transaction
from mnemolog.eventlog import events
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class Discard(Command[set[str]]):
    """Returns those of the keys whose files are to go."""

    keys: set[str]

    def decide(self, scope: Scope, transaction: Transaction) -> set[str]:
        tracks = scope.tracks
        if unknown := self.keys - tracks.file_keys() - tracks.discarded:
            transaction.add(events.MediaDiscarded(sorted(unknown)))
        kept = scope.episodes.among(scope.ledger.alive_without(transaction.control.purged))
        return self.keys - tracks.file_keys(kept)
