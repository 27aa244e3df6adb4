"""From a record of any format to `observe`'s keywords."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns, conversations, dates, jsonl, numbers
from mnemolog.ingest.records import MAX_KEYS, Conversation, Hints, Reading, Record, Spool

_LABELS = ("speaker", "session", "source", "trace_id", "idempotency_key", "team")
_FRACTIONS = ("confidence", "importance")
_STRUCTURES = ("metadata", "tags", "subjects", "derived_from", "triples")
_EMPTY: tuple[object, ...] = (None, "", [], {})
_FLAGS_CHECKED_AFTER = 1_000  # records; fewer than a batch, so that a mistyped name stores nothing
_PERIOD = re.compile(r"\d\d?:\d\d ?- ?\d\d?(?::\d\d)?")
_IN_UTC = re.compile(r"\((?:utc|gmt)\)|utc$", re.IGNORECASE)  # in a column's name
_SPELLED = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Fields(NamedTuple):
    place: str
    keywords: dict[str, Any]
    around: Conversation


def of(reading: Reading, records: Iterable[Record]) -> Iterator[Fields]:
    return _in_one_date_order(reading, _Translator(reading).all(records))


class _Translator:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._hints = reading, reading.hints
        self._plan = functools.lru_cache(64)(lambda keys: _Plan(reading, keys))

    def all(self, records: Iterable[Record]) -> Iterator[Fields]:
        first, seen, hints = None, 0, self._hints
        for seen, record in enumerate(records, 1):
            first = first or record
            try:
                values = columns.with_paths(record.values, hints) if hints.columns else record.values
                keywords = self._plan(tuple(values)).keywords(values, record.around)
            except InvalidInputError as error:
                self._reading.bad(record.place, error)
                keywords = None
            for keyword in record.around.fields:
                if keyword in hints.columns:
                    self._reading.columns.setdefault(keyword, [hints.columns[keyword]])
            if seen == _FLAGS_CHECKED_AFTER or (seen == 1 and self._reading.delimiter):
                self._require_named_columns(first)
            if keywords is not None:
                yield Fields(record.place, keywords, record.around)
        if first is not None:
            self._require_named_columns(first)

    def _require_named_columns(self, first: Record) -> None:
        for keyword, name in self._hints.columns.items():
            if keyword not in self._reading.columns:
                cause = f"there is no column {name!r}, which {columns.FLAGS[keyword]} names"
                raise self._reading.source.error(first.place, f"{cause}; {_listing(first.values)}")


class _Plan:
    """How to read the records that have these keys. All that the keys decide is decided here, once."""

    def __init__(self, reading: Reading, keys: tuple[str, ...]) -> None:
        if len(keys) > MAX_KEYS:
            raise InvalidInputError(f"it has more than the limit of {MAX_KEYS:,} keys")
        self._reading, self._hints = reading, reading.hints
        self._layout = layout = columns.layout(keys, self._hints)
        names = {**layout.columns, "at": _time_columns(layout)}
        for keyword in layout.columns:
            used = reading.columns.setdefault(keyword, [])
            if names[keyword] not in used and len(used) < 8:
                used.append(names[keyword])
        self._readers = {
            keyword: _reader(keyword, names.get(keyword, keyword), self._hints)
            for keyword in columns.KEYWORDS
        }
        self._has_text = "text" in layout.columns or "role" in keys  # a call of a tool may have no content
        # Telegram cuts a text into runs where its style changes; elsewhere the parts are paragraphs.
        self._separator = "" if "text_entities" in keys else "\n"
        self._labels = [keyword for keyword in _LABELS if keyword in layout.columns]
        self._has_named_roles = layout.columns.get("speaker") == "role" and "name" in layout.others
        self._kept = {name for name in layout.others if columns.folded(name) in self._hints.keep}

    def keywords(self, values: Mapping[str, Any], around: Conversation) -> dict[str, Any] | None:
        """None for a record that is left out."""
        reading, hints, layout = self._reading, self._hints, self._layout
        if not self._has_text:
            raise InvalidInputError(
                f"text is missing; {_listing(values)}. Name its column with --text-column"
            )
        found = {
            key: value
            for key, name in layout.columns.items()
            if (value := values[name]) or value not in _EMPTY
        }
        text = conversations.text_of(found.pop("text", None), reading, self._separator)
        if not text or text.isspace():
            reading.left_out["empty record"] += 1
            return None
        others = {name: value for name in layout.others if (value := values[name]) or value not in _EMPTY}
        if self._has_named_roles and isinstance(others.get("name"), str):
            found["speaker"], others["role"] = others.pop("name"), values["role"]
        if layout.time_of_day is not None and "at" in found and values[layout.time_of_day] not in _EMPTY:
            found["at"] = f"{found['at']} {_clock(values[layout.time_of_day], layout.time_of_day)}"
        for keyword in self._labels:
            if isinstance(found.get(keyword), dict) and conversations.name_of(found[keyword]) is None:
                others[layout.columns[keyword]] = found.pop(keyword)
        keywords = {"text": text}
        for keyword, value in {**hints.defaults, **around.fields, **found}.items():
            if (typed := self._readers[keyword](value)) is not None:
                keywords[keyword] = typed
        if hints.skip_speakers and str(keywords.get("speaker")).casefold() in hints.skip_speakers:
            reading.left_out["skipped speaker's record"] += 1
            return None
        return _with_metadata(keywords, others if reading.delimiter is None else self._cells(others))

    def _cells(self, cells: dict[str, str]) -> dict[str, Any]:
        typed, decimal, has_commas = {}, self._hints.decimal, self._reading.delimiter == ","
        for name, cell in cells.items():
            try:
                value = cell if name in self._kept else numbers.cell_value(cell, decimal, has_commas)
            except numbers.AmbiguousNumberError:
                raise InvalidInputError(
                    f"{cell} under {name!r} is one number with a decimal point and another with a decimal "
                    f"comma; give --decimal . or --decimal , or have it as text with --keep {name}"
                ) from None
            if value is not None:
                typed[name] = value
        return typed


def _reader(keyword: str, column: str, hints: Hints) -> Callable[[Any], Any]:
    """What turns a column's value into the keyword's, or into None if it stands for none."""
    if keyword in _LABELS:
        return _label
    if keyword == "at":
        return functools.partial(_time, replace(hints, zone=UTC) if _IN_UTC.search(column) else hints)
    if keyword in _FRACTIONS:
        return functools.partial(_fraction, column)
    return functools.partial(_structure, keyword) if keyword in _STRUCTURES else lambda value: value


def _label(value: Any) -> Any:
    return conversations.name_of(value) or None


def _time(hints: Hints, value: Any) -> Any:
    if isinstance(value, datetime):  # a reader has read it already
        return value
    is_absent = isinstance(value, str) and value.strip().lower() in dates.ABSENT
    return None if is_absent else dates.read(value, hints)


def _clock(value: Any, column: str) -> str:
    if _PERIOD.fullmatch(clock := str(value)):
        raise InvalidInputError(
            f"{clock} is a period, or a time and its zone; give --keep {column} to use the date alone"
        )
    return clock


def _fraction(column: str, value: Any) -> float:
    if isinstance(value, str):
        value = numbers.cell_value(value, "," if "," in value else ".", False)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInputError(
            f"{column} must be a number from 0 to 1, not {value!r:.40}; if it means something else, "
            f"give --keep {column}"
        )
    return float(value)


def _structure(keyword: str, value: Any) -> Any:
    """In a cell it is JSON, or a list with separators."""
    if not isinstance(value, str):
        return value
    with contextlib.suppress(InvalidInputError):
        if isinstance(parsed := jsonl.parse(value), list | dict):
            return parsed
    if keyword == "subjects":  # a comma may be part of a name
        return [name.strip() for name in value.split(";") if name.strip()]
    if keyword in ("tags", "derived_from"):
        words = [word.strip() for word in value.replace(";", ",").split(",") if word.strip()]
        return words if keyword == "tags" else [numbers.cell_value(word, ".", True) for word in words]
    return value


def _time_columns(layout: columns.Layout) -> str:
    name = layout.columns.get("at", "at")
    return name if layout.time_of_day is None else f"{name} + {layout.time_of_day}"


def _listing(values: Mapping[str, Any]) -> str:
    return f"the record has {', '.join(repr(name[:30]) for name in list(values)[:12]) or 'no keys'}"


def _with_metadata(keywords: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    if others and "metadata" not in keywords:
        keywords["metadata"] = others
    elif others and isinstance(metadata := keywords["metadata"], dict):
        for key in others.keys() & metadata.keys():
            if others[key] != metadata[key]:
                raise InvalidInputError(
                    f"{key!r:.60} has one value in the record and another in its metadata"
                )
        keywords["metadata"] = {**others, **metadata}
    return keywords


def _in_one_date_order(reading: Reading, records: Iterable[Fields]) -> Iterator[Fields]:
    """A file has one order of day and month. While that is in doubt, records wait for one that shows it."""
    stated = reading.hints.date_order
    orders, proof = {stated} if stated else set(dates.ORDERS), "--date-order says"
    waiting: Spool[Fields] = Spool()
    doubt: Fields | None = None

    def settled(one: Fields) -> Fields:
        if isinstance(at := one.keywords.get("at"), dict):
            one.keywords["at"] = at[min(orders)]
        return one

    for record in records:
        if isinstance(at := record.keywords.get("at"), dict):
            if not orders & at.keys():
                cause = f"its date has the {_SPELLED[min(at)]}, but {proof} the {_SPELLED[min(orders)]}"
                reading.bad(record.place, cause)
                continue
            if orders - at.keys():
                orders, proof = orders & at.keys(), f"{record.place} has"
            if doubt is None and len({at[order] for order in orders}) > 1:
                doubt = record
        if doubt is None:
            yield settled(record)
            continue
        waiting.append(record)
        if len(orders) == 1:
            yield from map(settled, waiting)
            waiting, doubt = Spool(), None
    if doubt is not None:
        readings: dict[str, datetime] = doubt.keywords["at"]
        choices = ", or ".join(
            f"{readings[order].date()} with --date-order {order}" for order in sorted(orders)
        )
        raise reading.source.error(
            doubt.place, f"no date in the file shows the order of day and month; this one is {choices}"
        )
