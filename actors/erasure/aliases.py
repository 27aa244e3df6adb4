"""Which scopes may know a concept by another name, told from the log so that the rest need not be loaded."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mnemolog.actors.client import Client
from mnemolog.actors.requests.base import Call, Operation
from mnemolog.eventlog import events

if TYPE_CHECKING:
    from mnemolog.actors.engine import Engine

_LOAD_ALL_UP_TO = 64
# In a payload: a type and then a list that is not empty; an episode whose extraction may yet give one.
_SIGNS = {events.Mentioned.kind: '",["', events.Observed.kind: '"extract_later":true'}


def worth_asking(client: Client, scope_ids: Collection[str]) -> list[str]:
    """Those of the scopes that may have an alias, and always the first, which gives the name itself."""
    if len(scope_ids) <= _LOAD_ALL_UP_TO:
        return list(scope_ids)
    found = set[str]().union(*client.ask_every_partition(_MayHaveAliases()))
    return [scope_id for index, scope_id in enumerate(scope_ids) if not index or scope_id in found]


@dataclass(frozen=True, slots=True)
class _MayHaveAliases(Operation[set[str]]):
    def run(self, engine: Engine, call: Call) -> set[str]:
        import pyarrow.compute as pc

        log, found = engine.store.log(call.partition), set[str]()
        log.refresh()
        for table in log.tables():
            for kind, sign in _SIGNS.items():
                wanted = (pc.field("kind") == kind) & pc.match_substring(pc.field("payload"), sign)
                found.update(table.filter(wanted)["scope"].unique().to_pylist())
        return found
