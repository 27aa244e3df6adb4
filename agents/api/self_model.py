"""The self-model: the learning log, the self-vector and introspection."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from mnemolog.actors.requests.generic import ReadSelfModel
from mnemolog.api.handle import Handle, concept_ref
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.control import Audit
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.mind import introspection
from mnemolog.projections.mind.introspection import IntrospectionQuery, IntrospectionResult
from mnemolog.projections.mind.learning import LearningEvent, learning_log
from mnemolog.projections.mind.self_vector import SelfVectorSnapshot
from mnemolog.projections.scope import Scope
from mnemolog.projections.search.query import MAX_K
from mnemolog.projections.semantic.graph import ConceptRef

P = ParamSpec("P")
R = TypeVar("R")


class SelfModelMethods(Handle):
    def what_did_i_learn(self, since: TimeLike | None = None) -> list[LearningEvent]:
        """What was stored, formed, revised or unlearned from `since` on, oldest first."""
        return self._read_self_model(learning_log, times.optional_micros(since, "since"), self._audits())

    def self_vector(self) -> HV:
        """A slow average of the scope's episodes, moved at each consolidation. All zeros before the first."""
        return self._read_self_model(introspection.self_vector_at, None)

    def self_vector_at(self, time: TimeLike) -> HV:
        """The self-vector as it was at that time."""
        return self._read_self_model(introspection.self_vector_at, times.to_micros(time, "time"))

    def self_vector_history(self, since: TimeLike | None = None) -> list[SelfVectorSnapshot]:
        """The snapshots of the self-vector from `since` on, oldest first."""
        return self._read_self_model(introspection.self_vector_history, times.optional_micros(since, "since"))

    def introspect(self, q: IntrospectionQuery | ConceptRef | None = None) -> IntrospectionResult:
        """A summary of what the scope knows, believes and wants. A name narrows it to one concept."""
        asked = (
            IntrospectionQuery(q)
            if isinstance(q, str | int | None)
            else checks.instance(q, "q", IntrospectionQuery)
        )
        about, since = (
            None if asked.about is None else concept_ref(asked.about),
            times.optional_micros(asked.since, "since"),
        )
        limit = checks.integer(asked.limit, "limit", 1, MAX_K)
        return self._read_self_model(introspection.introspect, about, since, limit, self._audits())

    def _read_self_model(
        self, function: Callable[Concatenate[Scope, int, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> R:
        return self._client.ask(ReadSelfModel(function, arguments, keywords, catch_up=True))

    def _audits(self) -> list[Audit]:
        return self._client.connection.control().audits_of(self._client.scope_id)
