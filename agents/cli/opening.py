"""Opening a store for the length of one command."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import mnemolog
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.api.opening import OpeningMethods
from mnemolog.api.recall import RecallMethods
from mnemolog.cli.options import Common
from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.backends import storage_at
from mnemolog.eventlog.store import Store

H = TypeVar("H", bound=OpeningMethods)


class _Recaller(OpeningMethods, RecallMethods):
    """The part of `Memory` that recalls. Importing the rest would take a quarter of the command's time."""


@contextlib.contextmanager
def opened(
    store: str,
    common: Common,
    *,
    create: bool = False,
    workers: bool = False,
    at: str | None = None,
    **fixed: Any,
) -> Iterator[mnemolog.Memory]:
    with _passive(mnemolog.Memory, store, common, create, {"background": workers, **fixed}) as memory:
        info = memory.admin.info()
        diagnostics.info("opened", store=info.id, partitions=info.partitions)
        with contextlib.nullcontext(memory) if at is None else memory.at(at) as handle:
            yield handle


def looked_into(
    store: str, common: Common, at: str | None, **fixed: Any
) -> contextlib.AbstractContextManager[mnemolog.Memory]:
    """For a read that waits for workers."""
    return opened(store, common, at=at, **_looking(bare_store(store, common), common), **fixed)


def recalled_from(
    store: str, common: Common, at: str | None, **fixed: Any
) -> contextlib.AbstractContextManager[RecallMethods]:
    """As `looked_into`, for a recall alone."""
    if at is not None:
        return looked_into(store, common, at, **fixed)
    whole = bare_store(store, common)
    diagnostics.info("opened", store=whole.id, partitions=whole.partitions)
    return _passive(_Recaller, store, common, False, _looking(whole, common) | fixed)


def _looking(whole: Store, common: Common) -> dict[str, Any]:
    """To look is not to use a fact, and a simulation is left as it is."""
    fixed = {"background": True}
    control = ControlLog(whole).at_open()
    if common.branch is not None:
        control = ControlLog(whole.on(control.line_named(common.branch))).at_open()
    if control.simulated_time is not None:
        fixed["read_only"] = True
    if "track_access" not in common.config().model_fields_set:
        fixed["track_access"] = False
    return fixed


@contextlib.contextmanager
def _passive(kind: type[H], store: str, common: Common, create: bool, fixed: dict[str, Any]) -> Iterator[H]:
    """Closing never waits: background work that is left is taken up by the next command with `workers`."""
    handle = _open(kind, store, common, create, True, fixed)
    try:
        yield handle
    finally:
        handle.close(wait=False)


def open_store(
    store: str, common: Common, create: bool, passive: bool = False, **fixed: Any
) -> mnemolog.Memory:
    """`Memory.open` with the command's options."""
    return _open(mnemolog.Memory, store, common, create, passive, fixed)


def _open(kind: type[H], store: str, common: Common, create: bool, passive: bool, fixed: dict[str, Any]) -> H:
    config = common.config(**fixed)
    given = {name: getattr(config, name) for name in config.model_fields_set}
    file = None if common.config_file is None else Path(common.config_file)  # or the environment's is read
    return kind.open(
        store, file, scope=common.scope_name, create=create, passive=passive, branch=common.branch, **given
    )


def bare_store(location: str, common: Common) -> Store:
    """The files alone, for commands that must work on a store that is too damaged to open."""
    return Store(storage_at(location, common.config().storage_options))
