"""mem0's memories as episodes. Each version of one is an episode, whose metadata is mem0's payload."""

import hashlib
import re
import uuid
import warnings
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import quote, unquote

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError

Payload = dict[str, Any]
ID = "mem0_id"
OWNERS = ("user_id", "agent_id", "run_id")
_FIXED = (*OWNERS, "actor_id", ID)  # metadata cannot set these
_PROMOTED = (*OWNERS, "actor_id", "role", "attributed_to", "expiration_date")
_NOT_METADATA = {*_PROMOTED, ID, "hash", "created_at", "updated_at"}
_ID_SHAPE = re.compile(r"([0-9a-f]{32})(?:\.(.+))?")


def owners(given: Mapping[str, Any]) -> dict[str, str]:
    """Those of `user_id`, `agent_id` and `run_id` that are set, as mem0 trims and checks them."""
    found = {name: given[name] for name in OWNERS if given.get(name) is not None}
    if not found:
        raise InvalidInputError("give at least one of user_id, agent_id and run_id")
    for name, value in found.items():
        if isinstance(value, dict | list) or len(str(value).split()) != 1:
            raise InvalidInputError(f"{name} must be one id with no whitespace, not {value!r:.60}")
    return {name: str(value).strip() for name, value in found.items()}


def new_id(user: str | None) -> str:
    """It names its user, since `get` and `delete` are given nothing else to find the scope by."""
    return uuid.uuid4().hex + ("" if user is None else f".{quote(user, safe='')}")


def parts_of(memory_id: object) -> tuple[str, str | None] | None:
    """The random part of an id and its user, or None if it is no id."""
    parts = _ID_SHAPE.fullmatch(memory_id) if isinstance(memory_id, str) else None
    return parts and (parts[1], parts[2] and unquote(parts[2]))


def hash_of(text: str) -> str:
    return hashlib.md5(checks.text(text, "a memory's text").encode(), usedforsecurity=False).hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat()


def settable(metadata: object, present: Payload) -> Payload:
    given = checks.json_object(metadata, "metadata") or {}
    if ignored := [name for name in _FIXED if name in given and given[name] != present.get(name)]:
        warnings.warn(f"{', '.join(ignored)} cannot be set through metadata", stacklevel=3)
    return {name: value for name, value in given.items() if name not in _FIXED}


def expiry(given: object) -> str | None:
    try:
        day = given if given is None or isinstance(given, date) else date.fromisoformat(given)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InvalidInputError("expiration_date must be a date, or text such as 2030-01-31") from None
    return None if day is None else day.isoformat()[:10]


def observation(text: str, payload: Payload) -> dict[str, Any]:
    role = payload.get("role") or payload.get("attributed_to")
    return {
        "text": text,
        "source": "mem0",
        "session": payload.get("run_id"),
        "speaker": (payload.get("actor_id") or role) if role == "user" else role,
        "metadata": {**payload, "hash": hash_of(text)},
        "triples": [] if role == "tool" else None,
    }


def conditions(filters: Mapping[str, Any], show_expired: bool) -> dict[str, Any]:
    """As a filter of recall's, which has mem0's operators and connectives but for `*`."""
    parts = [{ID: {"exists": True}}, _with_wildcards(checks.json_object(filters, "filters"))]
    if not show_expired:
        parts.append({"not": {"expiration_date": {"lt": now()[:10]}}})
    return {"and": parts}


def _with_wildcards(filters: Any) -> Any:
    if not isinstance(filters, dict):
        return filters
    return {
        name: list(map(_with_wildcards, wanted))
        if name in ("AND", "OR", "NOT") and isinstance(wanted, list)
        else ({"exists": True} if wanted == "*" else wanted)
        for name, wanted in filters.items()
    }


def item(text: str, payload: Payload, **score: float | None) -> dict[str, Any]:
    return {
        "id": payload[ID],
        "memory": text,
        "hash": payload["hash"],
        "metadata": {name: value for name, value in payload.items() if name not in _NOT_METADATA} or None,
        **score,
        "created_at": payload["created_at"],
        "updated_at": payload["updated_at"],
        **{name: payload[name] for name in _PROMOTED if name in payload},
    }


def change(id: int, event: str, old: str | None, new: str | None, payload: Payload) -> dict[str, Any]:
    """A row of `history`."""
    return {
        "id": str(id),
        "memory_id": payload[ID],
        "old_memory": old,
        "new_memory": new,
        "event": event,
        "is_deleted": event == "DELETE",
        **{name: payload.get(name) for name in ("created_at", "updated_at", "actor_id", "role")},
    }
