"""Which of a record's columns holds which of `observe`'s keywords."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from mnemolog.api.episodes import EpisodeMethods
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest.records import Hints
from mnemolog.projections.caches import TextCache
from mnemolog.projections.unicode import normalize

# Two names from one group are ambiguous. One from an earlier group beats those of the later ones.
_TEXT_NAMES = (
    "text",
    "content message msg body utterance parts message_text message_body full_text page_content",
    "memory note notes comment entry observation transcript",
    "description summary value",
)
_NAMES = {  # the first that a record has
    "speaker": "speaker author sender from speaker_name author_name sender_name user_name user who role",
    "at": "at timestamp timestamp_ms datetime date_time created_at created_utc create_time created sent_at "
    "date time ts when",
    "session": "session session_id conversation_id conversation chat_id thread_id thread",
    "source": "source",
    "subjects": "",  # only by its flag, since such a column may as well hold topics or school subjects
}
FLAGS = {
    "text": "--text-column",
    "speaker": "--speaker-column",
    "at": "--time-column",
    "session": "--session-column",
    "source": "--source-column",
    "subjects": "--subjects-column",
}
KEYWORDS = tuple(
    name for name in inspect.signature(EpisodeMethods.observe).parameters if name not in ("self", "ctx")
)
_UNIT = re.compile(r"\((?:utc|gmt|ms|s)\)")
_SEPARATORS = re.compile(r"[\s_/-]+")


class Layout(NamedTuple):
    columns: dict[str, str]  # by keyword
    time_of_day: str | None  # a column that goes with the one for `at`
    others: tuple[str, ...]


def folded(name: str) -> str:
    """`Created At`, `createdAt` and `created_at` are one name."""
    return _FOLDED[name]


_FOLDED: TextCache[str, str] = TextCache(
    lambda name: _SEPARATORS.sub("", _UNIT.sub("", normalize("NFKC", name).casefold())), 1 << 20
)


def _folded(names: str) -> list[str]:
    return [folded(name) for name in names.split()]


_TEXT_GROUPS = [_folded(group) for group in _TEXT_NAMES]
_ANY_TEXT = frozenset(name for group in _TEXT_GROUPS for name in group)
_OTHER_NAMES = {keyword: _folded(_NAMES.get(keyword, keyword)) for keyword in KEYWORDS if keyword != "text"}
_KNOWN = _ANY_TEXT.union(*_OTHER_NAMES.values(), ["id"])


def is_text(name: str, hints: Hints) -> bool:
    if (given := hints.columns.get("text")) is None:
        return folded(name) in _ANY_TEXT
    return folded(name) in (folded(given), folded(given.partition(".")[0]))


def is_known(name: str, hints: Hints) -> bool:
    return folded(name) in _KNOWN or folded(name) in map(folded, hints.columns.values())


def layout(keys: Iterable[str], hints: Hints) -> Layout:
    keys = [key for key in keys if folded(key) not in hints.drop]
    free = {folded(key): key for key in reversed(keys) if folded(key) not in hints.keep}
    found = {}
    for keyword, given in hints.columns.items():
        if (key := given if given in keys else free.get(folded(given))) is not None:
            found[keyword] = key
    free = {name: key for name, key in free.items() if key not in found.values()}
    for group in () if "text" in hints.columns else _TEXT_GROUPS:
        if len(present := [free[name] for name in group if name in free]) > 1:
            raise InvalidInputError(
                f"either {present[0]!r} or {present[1]!r} could be the text; choose with --text-column"
            )
        if present:
            found["text"] = present[0]
            break
    for keyword, names in _OTHER_NAMES.items():
        if keyword not in hints.columns and (name := next((name for name in names if name in free), None)):
            found[keyword] = free[name]
    if "team" in found and "visibility" not in found:  # a column of departments must not share anything
        del found["team"]
    time_of_day = free.get("time") if folded(found.get("at", "")) == "date" else None
    taken = {*found.values(), time_of_day}
    return Layout(found, time_of_day, tuple(key for key in keys if key not in taken))


def with_paths(values: Mapping[str, Any], hints: Hints) -> Mapping[str, Any]:
    """A flag may name `author.name`: that value is moved up to the top, under the dotted name."""
    for path in hints.columns.values():
        if "." in path and path not in values:
            rest, found = _without(values, path.split("."))
            values = values if found is None else {**rest, path: found}
    return values


def _without(value: Any, steps: list[str]) -> tuple[Any, Any]:
    if not isinstance(value, Mapping) or steps[0] not in value:
        return value, None
    rest = dict(value)
    found = rest.pop(steps[0])
    if steps[1:]:
        inner, found = _without(found, steps[1:])
        rest.update({steps[0]: inner} if inner else {})
    return rest, found
