"""What an owner tells the caller of a concept's names, and of why a search selects what it does."""

from dataclasses import dataclass

from mnemolog.actors.requests.base import Operation, Read
from mnemolog.actors.requests.calls import Call
from mnemolog.actors.requests.owner import Owner
from mnemolog.eventlog import events
from mnemolog.eventlog.errors import NotFoundError
from mnemolog.projections.columns import Array
from mnemolog.projections.erasure import introductions
from mnemolog.projections.erasure.aliases import NOBODY, Known, Search, aliases_in, bearers_of, is_addressed
from mnemolog.projections.erasure.explaining import Explanation, near_of, reasons_of
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic import graph
from mnemolog.projections.semantic.triples import name_key

_SIGNS = (  # a kind of event, one of its columns, and a regular expression
    (events.Mentioned.kind, "payload", r'",\["'),
    (events.Observed.kind, "payload", '"extract_later":true'),
    (events.Observed.kind, "text", introductions.SIGN),
)


@dataclass(frozen=True, slots=True)
class KnownNames(Read[Known]):
    concept: str | int

    def prepare(self, owner: Owner, call: Call) -> None:
        owner.catch_up(call)
        owner.background.wait_briefly(
            call.scope_id, for_encoding=False
        )  # an episode that is not read yet may give an alias

    def answer(self, scope: Scope, call: Call, prepared: None) -> Known:
        try:
            key = (
                name_key(self.concept) if isinstance(self.concept, str) else graph.key_of(scope, self.concept)
            )
        except NotFoundError:
            key = None
        aliases = list(aliases_in(scope))
        labels = {one.name for one in aliases if one.row is not None}
        bearers = {}
        for label in labels:
            if (by_row := bearers_of(scope, label, aliases)) is not None:
                own = (one.row for one in aliases if one.name == label and one.row is not None)
                bearers.update({row: by_row.get(row, NOBODY) for row in own})
        speakers = frozenset({*map(name_key, scope.episodes.speakers.distinct), *labels})
        addressed = frozenset(label for label in labels if is_addressed(scope, label, label))
        return Known(scope.id, key, aliases, speakers, addressed, bearers)


@dataclass(frozen=True, slots=True)
class MayHaveAliases(Operation[set[str]]):
    def run(self, owner: Owner, call: Call) -> set[str]:
        import pyarrow.compute as pc

        log, found = owner.store.log(call.partition), set[str]()
        log.refresh()
        for table in log.tables():
            for kind, column, sign in _SIGNS:
                wanted = (pc.field("kind") == kind) & pc.match_substring_regex(pc.field(column), sign)
                found.update(table.filter(wanted)["scope"].unique().to_pylist())
        return found


@dataclass(frozen=True, slots=True)
class Explain(Read[Explanation]):
    search: Search
    selected: Array

    def answer(self, scope: Scope, call: Call, prepared: None) -> Explanation:
        return Explanation(reasons_of(scope, self.search, self.selected), near_of(scope, self.search))
