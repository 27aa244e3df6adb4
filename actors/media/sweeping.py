"""Deleting the media files that were purged, or that a writer left before it could store their episode.

A file that no event names may belong to a writer that is only slow. So its key is first discarded in the
scope's log. A write that comes before that keeps its file, and one that comes after writes it again.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from mnemolog.actors.client import Client
from mnemolog.actors.requests.base import Command
from mnemolog.actors.transaction import Transaction
from mnemolog.eventlog import events, media_files
from mnemolog.projections.scope import Scope


@dataclass(frozen=True, slots=True)
class _Discard(Command[set[str]]):
    """Returns those of the keys whose files are to go."""

    keys: set[str]

    def decide(self, scope: Scope, transaction: Transaction) -> set[str]:
        tracks = scope.tracks
        if unknown := self.keys - tracks.file_keys() - tracks.discarded:
            transaction.add(events.MediaDiscarded(sorted(unknown)))
        kept = scope.episodes.among(scope.ledger.alive_without(transaction.control.purged))
        return self.keys - tracks.file_keys(kept)


def sweep(client: Client, scope_ids: Iterable[str] | None = None) -> int:
    """In these scopes, or in all, and wherever an upload is unfinished. Returns how many files went."""
    storage, deleted = client.connection.open_store.storage, 0
    if not (wanted := set(media_files.scopes_with_files(storage))):
        return 0
    unfinished = media_files.unfinished(storage)
    for scope_id in sorted(wanted.intersection(wanted if scope_ids is None else scope_ids).union(unfinished)):
        names = media_files.listing(storage, scope_id)
        doomed = names.pop("", [])
        for keys in client.ask_scopes(_Discard(names.keys() | unfinished[scope_id]), [scope_id]):
            doomed += [name for key in keys for name in names[key]]
        if doomed:  # on the word of a purge whose start may not be durable yet
            client.connection.control_log.make_durable()
        media_files.delete(storage, scope_id, doomed)
        media_files.unmark(storage, scope_id, unfinished[scope_id])
        deleted += len(doomed)
    return deleted
