"""Haystack components with the interface of Cognee's: a memory store, a retriever and a writer."""

import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeVar, get_args
from urllib.parse import quote

from mnemolog import Config, InvalidInputError, Memory, MnemologError, Recall, UnlearnTarget
from mnemolog.api.opening import StorePath
from mnemolog.compat._shared import LazyStore, now, widening
from mnemolog.eventlog import checks
from mnemolog.eventlog.backends import is_url
from mnemolog.eventlog.buckets.address import Address, checked_options
from mnemolog.eventlog.credentials import is_credential
from mnemolog.eventlog.extras import require
from mnemolog.projections.search.query import MAX_K
from mnemolog.projections.semantic.triples import in_words

if not TYPE_CHECKING:
    require("haystack", "haystack")

from haystack import component, default_from_dict, default_to_dict
from haystack.core import serialization
from haystack.dataclasses import ChatMessage
from haystack.utils import Secret

__all__ = [
    "CallTimeoutError",
    "CogneeMemoryStore",
    "CogneeRetriever",
    "CogneeSearchType",
    "CogneeWriter",
    "MnemologMemoryStore",
    "MnemologRetriever",
    "MnemologWriter",
]

R = TypeVar("R")
CogneeSearchType = Literal["GRAPH_COMPLETION", "RAG_COMPLETION", "TRIPLET_COMPLETION", "CHUNKS"]

_SOURCE = "haystack"
_SESSIONS = "/sessions"  # no data set's scope starts with a slash

# Haystack 3 loads from YAML only the modules on its list. Its own integrations are on it from the start.
if hasattr(serialization, "allow_deserialization_module"):
    serialization.allow_deserialization_module(__name__)


class CallTimeoutError(MnemologError, TimeoutError):
    """The call took longer than `timeout`. It runs on, so a write may still be stored."""


class _Hit(NamedTuple):
    text: str
    id: int
    kind: str
    confidence: float


class _StoreWithSecrets(LazyStore):
    def _open(self, path: StorePath, options: Mapping[str, Any]) -> Memory:
        return Memory.open(path, **_each_storage_option(options, _resolved))


class MnemologMemoryStore:
    """Each user's data set is a scope, and so is each user's session cache.

    `path` is the store's folder, and further keywords are `Memory.open`'s options. A value in
    `storage_options` may be a Haystack `Secret`, which is read when the store is first used.
    """

    def __init__(
        self,
        *,
        search_type: CogneeSearchType = "GRAPH_COMPLETION",
        top_k: int = 5,
        dataset_name: str = "haystack_memory",
        session_id: str | None = None,
        self_improvement: bool = True,
        timeout: float = 300,
        path: StorePath = "./memory",
        **options: Any,
    ) -> None:
        if search_type not in get_args(CogneeSearchType):
            raise InvalidInputError(
                f"search type {search_type!r:.60} is not supported; "
                f"use {', '.join(get_args(CogneeSearchType))}"
            )
        self.search_type = search_type
        self.top_k = _top_k(top_k)
        self.dataset_name = checks.label(dataset_name, "dataset_name")
        self.session_id = checks.optional_label(session_id, "session_id")
        self.self_improvement = checks.flag(self_improvement, "self_improvement")
        self.timeout = checks.number(timeout, "timeout", 1e-9, 1e9)
        self.path = checks.label(os.fspath(path) if isinstance(path, os.PathLike) else path, "path")
        Config(**options)  # so that a wrong option is refused now, and not in a pipeline's first run
        if is_url(self.path):
            Address.parse(self.path, None)  # one with credentials in it must not reach `to_dict`
        checked_options(_each_storage_option(options, _without_secret).get("storage_options"))
        self._options, self._store = options, _StoreWithSecrets(self.path, options)

    def memory(self, user_id: str | None = None) -> Memory:
        """The native handle on a user's permanent memories."""
        return self._scope(quote(self.dataset_name, safe=""), user_id)

    def session_memory(self, user_id: str | None = None) -> Memory:
        """The native handle on a user's session cache. Read it with `session=`."""
        return self._scope(_SESSIONS, user_id)

    def add_memories(
        self, *, messages: list[ChatMessage], user_id: str | None = None, session_id: str | None = None
    ) -> None:
        """One commit, with an episode for each message that has text."""
        session = self._session(session_id)
        given = [checks.instance(one, "a message", ChatMessage) for one in checks.items(messages, "messages")]
        items = [
            {
                "text": text,
                "source": _SOURCE,
                "speaker": one.name or None,
                "metadata": {"role": one.role.value},
            }
            for one in given
            if (text := "\n".join(one.texts)).strip()
        ]

        def add() -> None:
            if session is None:
                self.memory(user_id).observe_many(items)
            else:
                cached = [item | {"session": session, "visibility": "session"} for item in items]
                ids = self.session_memory(user_id).observe_many(cached)
                if self.self_improvement:
                    self._promote(user_id, session, dict(zip(ids, items, strict=True)))
            if self.self_improvement:
                self.memory(user_id).consolidate()

        if items:
            self._timed(add)

    def search_memories(
        self, *, query: str | None = None, top_k: int | None = None, user_id: str | None = None
    ) -> list[ChatMessage]:
        """A system message for each hit, best first. Its `meta` has the `id` to cite or to unlearn."""
        k = self.top_k if top_k is None else _top_k(top_k)
        if query is None or not checks.string(query, "query", checks.MAX_TEXT_CHARS).strip():
            return []

        def search() -> list[_Hit]:
            best: dict[str, _Hit] = {}
            for fetched in widening(k):  # since repeats are dropped
                hits = self._hits(self.memory(user_id).recall(query, fetched))
                if self.session_id is not None:
                    hits += _passages(
                        self.session_memory(user_id).recall(query, fetched, session=self.session_id)
                    )
                best.clear()
                for hit in sorted(hits, key=lambda hit: -hit.confidence):
                    best.setdefault(hit.text, hit)
                if len(best) >= k or len(hits) < fetched:
                    break
            return list(best.values())[:k]

        return [
            ChatMessage.from_system(
                hit.text, meta={"id": hit.id, "kind": hit.kind, "confidence": hit.confidence}
            )
            for hit in self._timed(search)
        ]

    def improve(self, *, session_id: str | None = None, user_id: str | None = None) -> None:
        """Copy a session's messages to the data set, each once, and consolidate it."""
        session = self._session(session_id)

        def improve() -> None:
            if session is not None:
                cached = self.session_memory(user_id).episodes(session=session)
                items = {
                    one.id: {
                        "text": one.text,
                        "source": one.provenance.source,
                        "speaker": one.speaker,
                        "metadata": one.provenance.metadata,
                        "at": one.t_valid_start,
                    }
                    for one in cached
                }
                self._promote(user_id, session, items)
            self.memory(user_id).consolidate()

        self._timed(improve)

    def delete_all_memories(self, *, user_id: str | None = None) -> None:
        """Unlearn the user's data set. The session cache stays."""
        self._timed(lambda: self.memory(user_id).unlearn(UnlearnTarget.scope(), "delete_all_memories"))

    def close(self) -> None:
        self._store.close()

    def to_dict(self) -> dict[str, Any]:
        """The store's arguments. A credential is refused, unless it is a `Secret` from the environment."""
        options = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in _each_storage_option(self._options, _serialized).items()
        }
        for name, value in options.items():
            try:
                json.dumps(value)
            except TypeError:
                raise InvalidInputError(
                    f"option {name} is an object, so the store cannot be serialized"
                ) from None
        names = "search_type", "top_k", "dataset_name", "session_id", "self_improvement", "timeout", "path"
        return default_to_dict(self, **{name: getattr(self, name) for name in names}, **options)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """The store that `to_dict` described."""
        parameters = _each_storage_option(data.get("init_parameters", {}), _deserialized)
        return default_from_dict(cls, {**data, "init_parameters": parameters})

    def _scope(self, name: str, user_id: str | None) -> Memory:
        user = checks.optional_label(user_id, "user_id")
        return self._store.memory.scope(name if user is None else f"{name}/{quote(user, safe='')}")

    def _session(self, session_id: str | None) -> str | None:
        return checks.optional_label(session_id, "session_id") or self.session_id

    def _promote(self, user_id: str | None, session: str, items: dict[int, dict[str, Any]]) -> None:
        memory = self.memory(user_id)
        # A key outlives an unlearn, but a session can be promoted again to a data set that was deleted.
        deletions = sum(
            one.target_kind == "scope" and one.status != "restored" for one in memory.unlearn_history()
        )
        memory.observe_many(
            item | {"session": session, "derived_from": [id], "idempotency_key": f"promoted/{deletions}/{id}"}
            for id, item in items.items()
        )

    def _hits(self, found: Recall) -> list[_Hit]:
        facts = [
            _Hit(in_words(m.atom.subject, m.atom.predicate, m.atom.object), m.atom_id, "fact", m.confidence)
            for m in found.semantic_atoms
            if m.atom.holds_at(now(self._store.memory))
        ]
        if self.search_type == "TRIPLET_COMPLETION":
            return facts
        return _passages(found) + (facts if self.search_type == "GRAPH_COMPLETION" else [])

    def _timed(self, call: Callable[[], R]) -> R:
        thread = ThreadPoolExecutor(1, "mnemolog-haystack")
        result = thread.submit(call)
        thread.shutdown(wait=False)
        if not wait([result], self.timeout).done:
            raise CallTimeoutError(f"no answer within {self.timeout:g} s; a write may still be stored")
        return result.result()


def _each_storage_option(options: Mapping[str, Any], convert: Callable[[str, Any], Any]) -> dict[str, Any]:
    """A copy with each storage option converted. A `Secret` that converts to None is left out."""
    if not isinstance(given := options.get("storage_options"), Mapping):
        return dict(options)
    converted = {
        name: new
        for name, value in given.items()
        if (new := convert(name, value)) is not None or not isinstance(value, Secret)
    }
    return {**options, "storage_options": converted}


def _without_secret(name: str, value: object) -> object:
    return None if isinstance(value, Secret) else value


def _resolved(name: str, value: object) -> object:
    try:
        return value.resolve_value() if isinstance(value, Secret) else value
    except ValueError as error:  # it names the variables that are not set
        raise InvalidInputError(f"storage option {name!r:.60}: {error}") from None


def _serialized(name: str, value: object) -> object:
    if isinstance(value, Secret) and value.type.value == "env_var":
        return value.to_dict()
    if is_credential(name, value):
        raise InvalidInputError(
            f"storage option {name!r:.60} would be written in clear, so the store cannot be serialized; "
            'give it as Secret.from_env_var("NAME")'
        )
    return value


def _deserialized(name: str, value: object) -> object:
    try:
        return Secret.from_dict(value) if isinstance(value, dict) else value
    except (KeyError, TypeError, ValueError):
        raise InvalidInputError(f"storage option {name!r:.60} is neither text nor a Secret") from None


def _passages(found: Recall) -> list[_Hit]:
    return [_Hit(match.text, match.episode_id, "episode", match.confidence) for match in found.matches]


def _top_k(top_k: object) -> int:
    return checks.integer(top_k, "top_k", 1, MAX_K)


def _with_store(data: dict[str, Any]) -> dict[str, Any]:
    """A component's dict, with its store made. The caller's is left as it was."""
    parameters = dict(data.get("init_parameters", {}))
    if isinstance(store := parameters.get("memory_store"), dict):
        parameters["memory_store"] = MnemologMemoryStore.from_dict(store)
    return {**data, "init_parameters": parameters}


@component
class MnemologRetriever:
    """Finds the memories that bear on a query."""

    def __init__(self, *, memory_store: MnemologMemoryStore, top_k: int | None = None) -> None:
        self.memory_store = checks.instance(memory_store, "memory_store", MnemologMemoryStore)
        self.top_k = None if top_k is None else _top_k(top_k)

    @component.output_types(messages=list[ChatMessage])
    def run(
        self, query: str, top_k: int | None = None, user_id: str | None = None
    ) -> dict[str, list[ChatMessage]]:
        k = self.top_k if top_k is None else top_k
        return {"messages": self.memory_store.search_memories(query=query, top_k=k, user_id=user_id)}

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(self, memory_store=self.memory_store.to_dict(), top_k=self.top_k)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return default_from_dict(cls, _with_store(data))


@component
class MnemologWriter:
    """Stores messages, and passes them on unchanged."""

    def __init__(self, *, memory_store: MnemologMemoryStore, session_id: str | None = None) -> None:
        self.memory_store = checks.instance(memory_store, "memory_store", MnemologMemoryStore)
        self.session_id = checks.optional_label(session_id, "session_id")

    @component.output_types(messages_written=list[ChatMessage])
    def run(self, messages: list[ChatMessage], user_id: str | None = None) -> dict[str, list[ChatMessage]]:
        self.memory_store.add_memories(messages=messages, user_id=user_id, session_id=self.session_id)
        return {"messages_written": messages}

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(self, memory_store=self.memory_store.to_dict(), session_id=self.session_id)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return default_from_dict(cls, _with_store(data))


CogneeMemoryStore = MnemologMemoryStore
CogneeRetriever = MnemologRetriever
CogneeWriter = MnemologWriter
