"""A server that only reads leaves the store's policy alone."""

import pytest

pytest.importorskip("mcp", reason="needs the mcp extra")

from mnemolog.adapters.mcp.server import Server


@pytest.mark.parametrize(("flags", "days"), [(["--read-only"], 30), ([], 1)])
def test_only_a_server_that_writes_saves_its_options(on_store, open_local, monkeypatch, flags, days):
    open_local().close()
    monkeypatch.setattr(Server, "run", lambda self: None)
    assert on_store("mcp", "--set", "tombstone_retention=1d", *flags).code == 0
    assert open_local().admin.policy().tombstone_retention.days == days
