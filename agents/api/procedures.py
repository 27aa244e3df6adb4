"""Procedures."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from mnemolog.actors.requests import generic, procedures
from mnemolog.api import runner
from mnemolog.api.handle import Handle
from mnemolog.api.recall import as_query
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.mind.procedures import ExecutionTrace, Procedure, ProcedureStats
from mnemolog.projections.search.query import Query


class ProcedureMethods(Handle):
    def observe_procedure(self, p: Procedure) -> int:
        """Store a procedure. It is unlearned along with any of its `source_episodes`."""
        event = procedures.procedure_event(checks.instance(p, "the procedure", Procedure))
        return self._client.write(
            generic.append, event, checks.identifiers(p.source_episodes, "source_episodes")
        )

    def get_procedure(self, p: int) -> Procedure | None:
        """The procedure with this id, or None if this scope has none."""
        return self._client.read(procedures.get, _id(p))

    def recall_procedure(self, query: str | Query, k: int | None = None) -> list[Procedure]:
        """The procedures that suit a cue, best first. Of two that suit it alike, the more reliable."""
        return self._client.ask(procedures.RecallProcedure(as_query(query, k)))

    def record_execution(self, p: int, trace: ExecutionTrace) -> None:
        """Record a run of a procedure that was carried out elsewhere."""
        self._record(p, checks.instance(trace, "trace", ExecutionTrace))

    def procedure_stats(self, p: int) -> ProcedureStats:
        """How often a procedure has run, and how well."""
        return self._client.read(procedures.stats, _id(p))

    def execution_traces(self, p: int) -> list[ExecutionTrace]:
        """The recorded runs of a procedure, oldest first."""
        return self._client.read(procedures.traces, _id(p))

    def run_procedure(
        self, p: int, tools: Mapping[str, Callable[..., Any]], inputs: Mapping[str, Any] | None = None
    ) -> ExecutionTrace:
        """Carry out the steps here, with these tools, and record how it went.

        A step that raises is followed by its fallback; without one, the run stops and has failed.
        """
        if (procedure := self.get_procedure(p)) is None:
            raise NotFoundError(f"there is no procedure {p} in this scope")
        self._client.connection.require_writable()
        trace = runner.run(procedure, tools, inputs)
        return replace(trace, executed_at=times.to_datetime(self._record(p, trace)))

    def _record(self, procedure: int, trace: ExecutionTrace) -> int:
        """Returns the time that it is recorded with."""
        event, now = procedures.execution_event(trace), self._client.connection.now()
        self._client.ask(generic.Write(procedures.record, (_id(procedure), event), {}), now)
        return now


def _id(procedure: object) -> int:
    return checks.identifier(procedure, "the procedure id")
