"""Deleting the media files that were purged, or that a writer left before it could store their episode."""

from collections.abc import Iterable

from mnemolog.actors.requests.media.sweeping import Discard
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import media_files


def sweep(client: ScopeClient, scope_ids: Iterable[str] | None = None) -> int:
    """Delete unused media of these scopes, or of all, and unfinished uploads. Returns the file count."""
    storage, deleted = client.connection.open_store.media, 0
    if not (wanted := set(media_files.scopes_with_files(storage))):
        return 0
    unfinished = media_files.unfinished(storage)
    for scope_id in sorted(wanted.intersection(wanted if scope_ids is None else scope_ids).union(unfinished)):
        names = media_files.listing(storage, scope_id)
        doomed = names.pop("", [])
        for keys in client.ask_scopes(Discard(names.keys() | unfinished[scope_id]), [scope_id]):
            doomed += [name for key in keys for name in names[key]]
        if doomed:  # on the word of a purge whose start may not be durable yet
            client.connection.control_log.make_durable()
        media_files.delete(storage, scope_id, doomed)
        media_files.unmark(storage, scope_id, unfinished[scope_id])
        deleted += len(doomed)
    return deleted
