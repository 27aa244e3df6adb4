"""A whole store in Azurite. tests/eventlog/test_storage.py holds it to the contract."""

from raw_logs import holding

from mnemolog import UnlearnTarget
from mnemolog.eventlog.backends import file_sizes, storage_at


def test_a_store_is_compacted_purged_and_verified(open_at, azurite, container):
    db = open_at(f"{container}/store", storage_options=azurite.options)
    storage = storage_at(container, azurite.options)

    def files_with(text):
        return holding({name: storage.read(name) for name in file_sizes(storage)}, text)

    db.observe("The ferry leaves at noon")
    db.observe("Zanzibarrel owes rent", source="ledger")
    db.compact()
    assert db.verify().problems == []
    assert files_with("Zanzibarrel")
    db.purge(db.unlearn(UnlearnTarget.source("ledger"), reason="asked").audit_id)
    assert files_with("Zanzibarrel") == []
    assert db.recall("ferry").matches
    assert db.verify().problems == []
