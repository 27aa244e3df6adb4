"""Opening a store for the length of one command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.cli.options import Common
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.store import Store
from mnemolog.memory import Memory


@contextlib.contextmanager
def opened(
    store: str,
    common: Common,
    *,
    create: bool = False,
    workers: bool = False,
    at: str | None = None,
    **fixed: Any,
) -> Iterator[Memory]:
    """Closing never waits: background work that is left is taken up by the next command with `workers`."""
    memory = open_store(store, common, create, passive=True, **{"background": workers, **fixed})
    try:
        info = memory.admin.info()
        diagnostics.info("opened", store=info.id, partitions=info.partitions)
        with contextlib.nullcontext(memory) if at is None else memory.at(at) as handle:
            yield handle
    finally:
        memory.close(wait=False)


def looked_into(
    store: str, common: Common, at: str | None, **fixed: Any
) -> contextlib.AbstractContextManager[Memory]:
    """For a read that waits for workers. To look is not to use a fact, and a simulation is left as it is."""
    whole = bare_store(store, common)
    control = ControlLog(whole).at_open()
    if common.branch is not None:
        control = ControlLog(whole.on(control.line_named(common.branch))).at_open()
    if control.simulated_time is not None:
        fixed["read_only"] = True
    if "track_access" not in common.config().model_fields_set:
        fixed["track_access"] = False
    return opened(store, common, workers=True, at=at, **fixed)


def open_store(store: str, common: Common, create: bool, passive: bool = False, **fixed: Any) -> Memory:
    """`Memory.open` with the command's options."""
    config = common.config(**fixed)
    given = {name: getattr(config, name) for name in config.model_fields_set}
    file = None if common.config_file is None else Path(common.config_file)  # or the environment's is read
    return Memory.open(
        store, file, scope=common.scope_name, create=create, passive=passive, branch=common.branch, **given
    )


def bare_store(location: str, common: Common) -> Store:
    """The files alone, for commands that must work on a store that is too damaged to open."""
    return Store(storage_at(location, common.config().storage_options))
