"""LangGraph's `BaseStore` on one scope of a Mnemolog store."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mnemolog.adapters import langgraph_items as items
from mnemolog.adapters.langgraph_items import Address, Current, Namespace
from mnemolog.adapters.value_filters import ValueFilter
from mnemolog.eventlog import checks, extras, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.memory import Memory
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.search.query import MAX_K
from mnemolog.projections.semantic import english
from mnemolog.workers.extraction.predicates import VERB_WORDS

extras.require("langgraph.store.base", "langgraph")

from langgraph.store.base import (  # noqa: E402
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

__all__ = ["MnemologStore"]

_DELETE_REASON = "deleted through LangGraph"
_FIRST_K = 100  # the same for a query's first pages, so that they are cut from one ranking
_SENTENCE_WORDS = 4


class MnemologStore(BaseStore):
    """Each put is an episode of the handle's scope, and a delete unlearns every version of the item.

    `fields` are the paths in a value that a query searches, all of it by default. The caller closes the
    handle.
    """

    def __init__(self, memory: Memory, *, fields: Sequence[str] | None = None) -> None:
        self.memory = checks.instance(memory, "memory", Memory)
        self._extension = memory.extension
        self._fields = None if fields is None else _paths(fields, "fields")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch, and the last write to an item counts."""
        given = list(ops)
        writes = {_address(op): op for op in given if isinstance(op, PutOp)}
        puts = [self._observation(address, op) for address, op in writes.items() if op.value is not None]
        results = [self._read(op) for op in given]
        if puts:
            self._extension.observe(puts, replace=True)
        for address, op in writes.items():
            if op.value is None and self._extension.read(items.get, address) is not None:
                self.memory.unlearn(UnlearnTarget.session(address.session), _DELETE_REASON)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                found = self._extension.read(items.get, _address(op))
                return None if found is None else Item(**_item_fields(found))
            case SearchOp():
                return self._search(op)
            case ListNamespacesOp():
                return self._namespaces(op)
            case PutOp():
                return None
        raise InvalidInputError(f"a {type(op).__name__} is not one of LangGraph's store operations")

    def _observation(self, address: Address, op: PutOp) -> dict[str, Any]:
        if not address.namespace:
            raise InvalidInputError("an item's namespace is empty")
        if op.ttl is not None:
            raise InvalidInputError("items do not expire here; leave out ttl")
        value = checks.json_object(op.value, "the item's value") or {}
        paths = self._fields if op.index is None else [] if op.index is False else _paths(op.index, "index")
        lines = _lines(value) if paths is None else (t for p in paths for t in get_text_at_path(value, p))
        text = "\n".join(lines).strip()
        return {
            "text": text or address.session,
            "source": items.SOURCE,
            "session": address.session,
            "speaker": address.speaker,
            "metadata": items.metadata(address, value, indexed=bool(text)),
            "triples": None if text else [],
        }

    def _search(self, op: SearchOp) -> list[SearchItem]:
        prefix, test, page = _namespace(op.namespace_prefix), ValueFilter.of(op.filter), _page(op)
        query = checks.string(op.query or "", "the query", checks.MAX_TEXT_CHARS).strip()
        found = self._extension.read(items.search, prefix, test, None if query else page.stop)
        scores = self._scores(query, prefix, found, page.stop) if query else {}
        ranks = {episode: rank for rank, episode in enumerate(scores)}
        found.sort(key=lambda item: ranks.get(item.episode, len(ranks)))
        return [SearchItem(**_item_fields(item), score=scores.get(item.episode)) for item in found[page]]

    def _scores(self, query: str, prefix: Namespace, found: list[Current], wanted: int) -> dict[int, float]:
        """The best of the items, best first. Recall can't apply their filter, so it goes deeper as needed."""
        indexed = {item.episode for item in found if item.indexed}
        scores: dict[int, float] = {}
        k = _FIRST_K
        while len(scores) < min(wanted, len(indexed)):
            matches = self.memory.recall(query, k, metadata=items.under(prefix)).matches
            for match in matches:
                if match.episode_id in indexed:
                    scores.setdefault(match.episode_id, match.confidence)
            if len(matches) < k or k == MAX_K:
                break
            k = min(10 * k, MAX_K)
        return scores

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        if any(condition.match_type not in ("prefix", "suffix") for condition in conditions):
            raise InvalidInputError('a match type is "prefix" or "suffix"')
        depth = None if op.max_depth is None else checks.integer(op.max_depth, "max_depth", 0, sys.maxsize)
        found = self._extension.read(items.namespaces)
        return sorted({name[:depth] for name in found if all(_meets(name, c) for c in conditions)})[_page(op)]


def _namespace(labels: object) -> Namespace:
    given = (
        checks.string(label, "a namespace's label", checks.MAX_NAME_CHARS)
        for label in checks.items(labels, "a namespace")
    )
    namespace = tuple(checks.bounded(given, "a namespace", len))
    if not all(label and "." not in label for label in namespace):
        raise InvalidInputError(f"a namespace's labels may not be empty or have a dot: {namespace!r:.100}")
    return namespace


def _address(op: GetOp | PutOp) -> Address:
    return Address(_namespace(op.namespace), checks.string(op.key, "an item's key", checks.MAX_NAME_CHARS))


def _paths(given: object, name: str) -> list[str]:
    return checks.labels(given, name, f"a path in {name}")


def _page(op: SearchOp | ListNamespacesOp) -> slice:
    offset = checks.integer(op.offset, "offset", 0, sys.maxsize)
    return slice(offset, min(offset + checks.integer(op.limit, "limit", 0, sys.maxsize), sys.maxsize))


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    step, path = 1 if condition.match_type == "prefix" else -1, condition.path
    pairs = zip(namespace[::step], path[::step], strict=False)
    return len(path) <= len(namespace) and all(wanted in ("*", label) for label, wanted in pairs)


def _lines(value: Any, name: str = "") -> Iterator[str]:
    """A value in words. A sentence stands alone, for facts to be read from it. The rest get their names."""
    if isinstance(value, dict):
        for field, part in value.items():
            yield from _lines(part, field.replace("_", " "))
    elif isinstance(value, list):
        for part in value:
            yield from _lines(part, name)
    elif isinstance(value, str):
        yield value if _is_sentence(value) else f"{name}: {value}" if value.strip() else name
    elif value is not None:
        yield f"{name}: {json.dumps(value)}"


def _is_sentence(text: str) -> bool:
    if len(text.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS:
        return True
    return not VERB_WORDS.isdisjoint(english.tokens(text.lower())[1:-1])  # "I like tea"


def _item_fields(item: Current) -> dict[str, Any]:
    return {
        **item.address._asdict(),
        "value": item.value,
        "created_at": times.to_datetime(item.created_at),
        "updated_at": times.to_datetime(item.updated_at),
    }
