"""mem0's calls. A user is a scope, an update supersedes, and a delete unlearns."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import Any, Self

from mnemolog.adapters import handles
from mnemolog.compat.mem0 import payloads
from mnemolog.compat.mem0.opening import open_store
from mnemolog.compat.mem0.payloads import ID
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.ingest import messages as shapes
from mnemolog.remote.handle import AsyncHandle, awaited

Results = dict[str, list[dict[str, Any]]]
_UNSET: Any = object()
_NO_USER = "mem0 agents"  # the scope of what has no user_id. No user's id has a space
_MAX_TOP_K = 1000  # of a search, as on a server
_COURTESIES = frozenset(
    """ok okay yes yeah yep no nope sure oh ah wow hmm haha lol hi hello hey please sorry thanks thank you thx
    bye goodbye great cool nice""".split()  # noqa: SIM905
)


class _NoMemoryError(NotFoundError, ValueError):
    """mem0 raises a `ValueError` for this."""


class Memory:
    """mem0's `Memory`. The scope of a user is `prefix` and then the `user_id`.

    `memory` is a `Memory` or `RemoteMemory` that the caller closes. Without it, `config` says what to open.
    """

    def __init__(
        self,
        config: Mapping[str, Any] | None = None,
        *,
        memory: handles.AnyMemory | None = None,
        prefix: str = "",
    ) -> None:
        if config is not None and memory is not None:
            raise InvalidInputError("give a config or a memory, and not both")
        self._prefix, self._owns_memory = (
            checks.string(prefix, "prefix", checks.MAX_NAME_CHARS),
            memory is None,
        )
        self.memory = open_store(config) if memory is None else handles.checked(memory)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """As the constructor."""
        return cls(config_dict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store, if this opened it."""
        if self._owns_memory:
            self.memory.close()

    def add(
        self,
        messages: Any,
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: Any = None,
        infer: bool = True,
    ) -> Results:
        """Store each message as a memory, in its own words, in one commit. System messages are left out.

        With `infer`, so are tools' outputs, a bare "ok, thanks", texts that these ids already have and,
        given a `user_id`, what the assistant said: a prompt would present that as the user's.
        """
        owners = payloads.owners({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})
        given = payloads.settable(metadata, owners)
        common = {"created_at": payloads.now(), **given, **owners}
        common["updated_at"] = common["created_at"]
        if expiration_date is not None:
            common["expiration_date"] = payloads.expiry(expiration_date)
        scope, turns = self._scope(owners.get("user_id")), _turns(messages)
        if infer:
            roles = (shapes.USER,) if "user_id" in owners else (shapes.USER, shapes.ASSISTANT)
            turns = _unheard(scope, owners, [one for one in turns if one.role in roles and _tells(one.text)])
        observations, results = [], []
        for role, text, name in turns:
            who = {"attributed_to": role} if infer else {"role": role}
            payload = {**common, **who, **({"actor_id": name} if name else {})}
            payload[ID] = payloads.new_id(owners.get("user_id"))
            observations.append({**payloads.observation(text, payload), "at": given.get("created_at")})
            result = {"id": payload[ID], "memory": text, "event": "ADD"}
            results.append(result if infer else {**result, "actor_id": name, "role": role})
        if observations:
            scope.observe_many(observations)
        return {"results": results}

    def search(
        self,
        /,
        query: str,
        *,
        top_k: int = 20,
        filters: Mapping[str, Any] | None = None,
        threshold: float | None = 0.1,
        rerank: bool = False,
        show_expired: bool = False,
        **older: Any,
    ) -> Results:
        """The memories that best answer the query. It also takes mem0 1's `user_id=` and `limit=`."""
        k = checks.integer(older.pop("limit", top_k), "top_k", 0, _MAX_TOP_K)
        least = checks.fraction(0.1 if threshold is None else threshold, "threshold")
        cue, (scopes, where) = checks.text(query, "query"), self._selected(filters, older, show_expired)
        found = [
            payloads.item(match.text, match.provenance.metadata, score=score)
            for scope in (scopes if k else ())
            for match in scope.recall(cue, k, metadata=where, rerank=rerank).matches
            if (score := max(match.confidence, match.similarity)) >= least
        ]
        if len(scopes) > 1:
            found.sort(key=lambda item: -item["score"])
        return {"results": _distinct(found)[:k]}

    def get_all(
        self,
        /,
        *,
        filters: Mapping[str, Any] | None = None,
        top_k: int = 20,
        show_expired: bool = False,
        **older: Any,
    ) -> Results:
        """The newest memories that pass the filters. It also takes mem0 1's `user_id=` and `limit=`."""
        k = checks.identifier(older.pop("limit", top_k), "top_k")
        scopes, where = self._selected(filters, older, show_expired)
        found: list[Any] = [
            one for scope in scopes for one in scope.episodes(metadata=where, order="newest", limit=k)
        ]
        found.sort(key=lambda one: one.t_valid_start, reverse=True)
        return {"results": _distinct([payloads.item(one.text, one.provenance.metadata) for one in found])[:k]}

    def get(self, memory_id: str) -> dict[str, Any] | None:
        """One memory, or None."""
        versions = self._versions(memory_id)
        return (
            payloads.item(versions[-1].text, versions[-1].provenance.metadata, score=None)
            if versions
            else None
        )

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: Any = _UNSET,
        data: str | None = None,
    ) -> dict[str, str]:
        """Store a new version under the same id. `data` is mem0 1's name for `text`."""
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is _UNSET:
            raise InvalidInputError("give at least one of text, metadata and expiration_date")
        versions = self._existing(memory_id)
        before = versions[-1].provenance.metadata
        payload = {**before, **payloads.settable(metadata, before)}
        payload |= {"created_at": before["created_at"], "updated_at": payloads.now()}
        if expiration_date is not _UNSET:
            payload["expiration_date"] = payloads.expiry(expiration_date)
        scope = self._scope(before.get("user_id"))
        new = scope.observe(**payloads.observation(versions[-1].text if text is None else text, payload))
        for version in versions:  # more than one is current if an earlier update was cut short here
            if version.superseded_by is None:
                scope.supersede(version.id, new)
        return {"message": "Memory updated successfully!"}

    def delete(self, memory_id: str) -> dict[str, str]:
        """Unlearn every version of a memory, and all that was learned from it."""
        scope = self._scope(self._existing(memory_id)[-1].provenance.metadata.get("user_id"))
        handles.unlearn(scope, "pattern", {"metadata": {ID: memory_id}}, _delete_reason(memory_id))
        return {"message": "Memory deleted successfully!"}

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> dict[str, str]:
        """Unlearn the memories that have all these ids, as one request for each user."""
        scopes, where = self._selected({"user_id": user_id, "agent_id": agent_id, "run_id": run_id}, {}, True)
        for scope in scopes:
            if scope.episodes(metadata=where, limit=1):
                handles.unlearn(scope, "pattern", {"metadata": where}, "mem0 delete_all")
        return {"message": "Memories deleted successfully!"}

    def history(self, memory_id: str) -> list[dict[str, Any]]:
        """A memory's changes, oldest first. After `delete` only that one is left, without the text."""
        if versions := self._versions(memory_id):
            pairs = zip([None, *(one.text for one in versions)], versions, strict=False)
            return [
                payloads.change(
                    one.id, "ADD" if old is None else "UPDATE", old, one.text, one.provenance.metadata
                )
                for old, one in pairs
            ]
        if (parts := payloads.parts_of(memory_id)) is None:
            return []
        reports = (
            one for one in self._scope(parts[1]).unlearn_history() if one.reason == _delete_reason(memory_id)
        )
        return [
            payloads.change(
                one.audit_id, "DELETE", None, None, {ID: memory_id, "updated_at": one.at.isoformat()}
            )
            for one in reports
        ][-1:]

    def _scope(self, user: str | None) -> handles.AnyMemory:
        return self.memory.scope(self._prefix + (_NO_USER if user is None else user))

    def _selected(
        self, filters: Mapping[str, Any] | None, older: Mapping[str, Any], show_expired: bool
    ) -> tuple[list[handles.AnyMemory], dict[str, Any]]:
        """The scopes to look in, and the filter. Without a `user_id`, any user may have a match."""
        if unknown := sorted(older.keys() - payloads.OWNERS):
            raise InvalidInputError(f"unknown argument {unknown[0]!r}")
        given = {
            **(checks.json_object(filters, "filters") or {}),
            **{k: v for k, v in older.items() if v is not None},
        }
        owners = payloads.owners(given)
        others = {name: wanted for name, wanted in given.items() if name not in payloads.OWNERS}
        exact = {name: {"eq": id} for name, id in owners.items()}  # an id of "*" is no wildcard
        where = payloads.conditions({**others, **exact}, show_expired)
        if "user_id" in owners:
            return [self._scope(owners["user_id"])], where
        return [
            self.memory.scope(name) for name in self.memory.scopes() if name.startswith(self._prefix)
        ], where

    def _versions(self, memory_id: str) -> list[Any]:
        if (parts := payloads.parts_of(memory_id)) is None:
            return []
        found = self._scope(parts[1]).episodes(metadata={ID: memory_id}, include_superseded=True)
        return sorted(found, key=lambda one: one.id)

    def _existing(self, memory_id: str) -> list[Any]:
        if not (versions := self._versions(memory_id)):
            raise _NoMemoryError(f"Memory with id {memory_id!s:.200} not found")
        return versions


class AsyncMemory(AsyncHandle[Memory]):
    """mem0's `AsyncMemory`: the methods of `Memory`, awaited."""

    def __init__(
        self,
        config: Mapping[str, Any] | None = None,
        *,
        memory: handles.AnyMemory | None = None,
        prefix: str = "",
    ) -> None:
        super().__init__(Memory(config, memory=memory, prefix=prefix))

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """As the constructor."""
        return cls(config_dict)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await awaited(Memory.close)(self)

    def close(self) -> None:
        """Close the store, if this opened it."""
        self._handle.close()

    add = awaited(Memory.add)
    search = awaited(Memory.search)
    get_all = awaited(Memory.get_all)
    get = awaited(Memory.get)
    update = awaited(Memory.update)
    delete = awaited(Memory.delete)
    delete_all = awaited(Memory.delete_all)
    history = awaited(Memory.history)


def _turns(messages: object) -> list[shapes.Turn]:
    if isinstance(messages, str):
        messages = {"role": shapes.USER, "content": messages}
    listed = [messages] if isinstance(messages, Mapping) else checks.items(messages, "messages")
    turns = itertools.chain.from_iterable(shapes.read(message).turns for message in listed)
    return [turn for turn in turns if turn.role != shapes.SYSTEM]


def _tells(text: str) -> bool:
    return not _COURTESIES.issuperset(re.findall(r"\w+", text.lower()))


def _unheard(scope: handles.AnyMemory, owners: dict[str, str], turns: list[shapes.Turn]) -> list[shapes.Turn]:
    """Programs pass a chat whole each time that it grows."""
    by_hash = {payloads.hash_of(turn.text): turn for turn in turns}
    exact = {name: {"eq": id} for name, id in owners.items()}
    where = payloads.conditions({**exact, "hash": {"in": list(by_hash)}}, show_expired=False)
    known = {one.provenance.metadata["hash"] for one in scope.episodes(metadata=where)}
    return [turn for hashed, turn in by_hash.items() if hashed not in known]


def _distinct(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first with each id. Between the two commits of an update, a memory has two current versions."""
    first: dict[str, dict[str, Any]] = {}
    for item in items:
        first.setdefault(item["id"], item)
    return list(first.values())


def _delete_reason(memory_id: str) -> str:
    """A reason is kept for ever, so it has the random part of the id, and not the user."""
    return f"mem0 delete {memory_id.partition('.')[0]}"
