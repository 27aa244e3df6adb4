"""Facts, concepts and consolidation."""

from collections.abc import Iterable, Sequence

from mnemolog.actors.requests import facts, generic
from mnemolog.actors.requests.consolidation import Consolidate, ConsolidationReport
from mnemolog.actors.requests.corrections import Correct
from mnemolog.api.handle import Handle, concept_ref
from mnemolog.eventlog import checks, events, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.times import TimeLike
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.records import Fact, checked_subjects
from mnemolog.projections.search.results import SemanticMatch
from mnemolog.projections.semantic import decoding, graph
from mnemolog.projections.semantic.concepts import Concept, ConceptType
from mnemolog.projections.semantic.consolidation import Contradiction
from mnemolog.projections.semantic.graph import ConceptRef
from mnemolog.projections.semantic.triples import (
    Triple,
    Value,
    checked_triples,
    checked_value,
    named,
    triples_signature,
)
from mnemolog.workers.extraction.worker import concept_fields

_MAX_HOPS = 32


class KnowledgeMethods(Handle):
    def learn(
        self,
        subject: str,
        predicate: str,
        object: Value,
        *,
        valid_from: TimeLike | None = None,
        valid_until: TimeLike | None = None,
        source_episodes: Sequence[int] | None = None,
        confidence: float = 1.0,
        supersede: bool | None = None,
        source: str | None = None,
        session: str | None = None,
        subjects: Sequence[str] | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """Assert a fact, from `valid_from` or now, and return the assertion's id.

        It ends the subject's other values for this predicate, unless `supersede` is false or the
        predicate is among `multi_valued_predicates`. It goes when all its `source_episodes` are unlearned.
        """
        request = facts.Learn(
            Triple(checks.label(subject, "subject"), predicate, object, confidence),
            times.optional_micros(valid_from, "valid_from"),
            times.optional_micros(valid_until, "valid_until"),
            checks.identifiers(source_episodes, "source_episodes"),
            None if supersede is None else checks.flag(supersede, "supersede"),
            checks.optional_label(source, "source"),
            checks.optional_label(session, "session"),
            checks.optional_label(idempotency_key, "idempotency_key"),
            checked_subjects(subjects),
        )
        return self._client.ask(request)

    def correct(self, fact_id: int, object: Value) -> int:
        """Replace the object of one fact that holds, and return the corrected fact's id.

        All other facts stay as they are. Unlearning the corrected fact brings the old one back.
        """
        return self._client.ask(Correct(checks.identifier(fact_id, "fact_id"), checked_value(object)))

    def query_knowledge(
        self,
        entity: ConceptRef,
        as_of: TimeLike | None = None,
        *,
        transaction_as_of: TimeLike | None = None,
        predicate: str | None = None,
        incoming: bool = False,
        history: bool = False,
        depth: int = 1,
    ) -> list[Fact]:
        """The facts with this subject that hold at `as_of` or now, as known at `transaction_as_of` or now.

        `incoming` adds those that have the entity as their object. `history` adds, after the ones that
        hold, those that don't. A `depth` above 1 goes on from each object, that many hops in all.
        """
        return self._client.read_caught_up(
            graph.query_knowledge,
            concept=concept_ref(entity),
            valid_as_of=times.optional_micros(as_of, "as_of"),
            transaction_as_of=times.optional_micros(transaction_as_of, "transaction_as_of"),
            predicate=checks.optional_label(predicate, "predicate"),
            incoming=checks.flag(incoming, "incoming"),
            history=checks.flag(history, "history"),
            depth=checks.integer(depth, "depth", 1, _MAX_HOPS),
        )

    def what_about(self, concept: ConceptRef) -> list[SemanticMatch]:
        """The semantic atoms and learned facts that hold now and name the concept, surest first."""
        return self._client.read_caught_up(graph.what_about, concept_ref(concept))

    def contradictions(self, about: ConceptRef | None = None) -> list[Contradiction]:
        """Each fact that another has denied or replaced, in the order in which that came to be known."""
        return self._client.read_caught_up(
            graph.contradictions, None if about is None else concept_ref(about)
        )

    def define_concept(
        self, name: str, concept_type: ConceptType | str = ConceptType.Other, aliases: Sequence[str] = ()
    ) -> None:
        """Give a concept a type, or other names. Facts under any of its names are then its facts."""
        self._client.write(generic.append, events.Mentioned([concept_fields(name, concept_type, aliases)]))

    def get_concept(self, concept: ConceptRef) -> Concept | None:
        """The concept with this name, alias or id, or None if this scope has none."""
        return self._client.read_caught_up(graph.get_concept, concept_ref(concept))

    def concepts(self) -> list[Concept]:
        """All of this scope's concepts, the most mentioned first."""
        return self._client.read_caught_up(graph.concepts)

    def consolidate(self) -> ConsolidationReport:
        """Consolidate episodes into facts now, once they are encoded and extracted. Writes continue."""
        return self._client.ask(Consolidate())

    def reread(self) -> int:
        """Have the reader read this scope's episodes, again if it has already. Returns how many.

        That happens in the background: `stats().pending` tells how far it is, and `flush` waits for it.
        """
        return self._client.ask(facts.RequestReading())

    def triples_to_signature(self, triples: Iterable[Triple | tuple[str, str, Value]]) -> HV:
        """Encode triples as one hypervector, which `signature_to_triples` decodes."""
        if not (checked := checked_triples(triples, "triples")):
            raise InvalidInputError("triples is empty")
        return triples_signature(named(checked, self._name_of))

    def signature_to_triples(self, sig: HV, names: Sequence[Value] = ()) -> list[Triple]:
        """Decode a signature, with the names and predicates that this scope knows and any in `names`."""
        given = map(checked_value, checks.items(names, "names"))
        extra = checks.bounded(given, "names", lambda name: len(str(name)), checks.MAX_TRIPLES_CHARS)
        return self._client.read_caught_up(
            decoding.signature_to_triples, checks.instance(sig, "sig", HV), extra
        )
