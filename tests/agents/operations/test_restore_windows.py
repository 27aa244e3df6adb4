"""Only an explicit purge, or a handle on the unlearn's own kind of clock, ends its window."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mnemolog import InvalidInputError, UnlearnTarget


def hide(db):
    return db.unlearn(UnlearnTarget.episode(db.observe("A note.")), "asked").audit_id


def test_the_wall_clock_leaves_a_simulations_unlearn(open_store, clock):
    clock.now = datetime(2023, 1, 1, tzinfo=UTC)
    simulation = open_store()
    first, second, third = hide(simulation), hide(simulation), hide(simulation)
    wall = open_store(clock=None)
    wall.flush()
    assert wall.purge_due() == []
    assert wall.restore_within_window(first).episodes_restored == 1
    assert wall.purge(second).events_erased
    clock.advance(days=31)
    with pytest.raises(InvalidInputError, match="window"):
        simulation.restore_within_window(third)
    assert [report.audit_id for report in simulation.purge_due()] == [third]


def test_a_simulation_in_the_future_leaves_the_wall_clocks_unlearn(open_local, clock):
    wall = open_local(clock=None, tombstone_retention=0, background=False)
    first, second = hide(wall), hide(wall)
    clock.now = datetime(2140, 1, 1, tzinfo=UTC)
    simulation = open_local()
    simulation.flush()
    assert simulation.purge_due() == []
    assert simulation.restore_within_window(first).episodes_restored == 1
    assert [report.audit_id for report in wall.purge_due()] == [second]


def test_an_unlearn_of_unknown_clock_gets_a_whole_window_on_the_wall_clock(open_local, clock, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "format-1", tmp_path / "store")
    clock.advance(days=4000)
    assert open_local(scope="ana", encoder=None).purge_due() == []
    wall, before = open_local(scope="ana", encoder=None, clock=None), datetime.now(UTC)
    assert wall.purge_due() == []
    hidden, position = wall.unlearn_history()[-1], wall.verify().anchor
    assert before <= hidden.tombstone_expiry - timedelta(days=30) <= datetime.now(UTC)
    assert (wall.purge_due(), wall.verify().anchor) == ([], position)
    audit = wall._client.connection.control().audits[hidden.audit_id]
    assert audit.is_due(audit.event.expires_at + 1, "wall")
    assert wall.restore_within_window(hidden.audit_id).episodes_restored == 1
