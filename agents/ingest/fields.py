"""From a record of any format to `observe`'s keywords."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns, conversations, dates, jsonl, numbers
from mnemolog.ingest.records import MAX_KEYS, Conversation, Reading, Record, Spool

_LABELS = ("speaker", "session", "source", "trace_id", "idempotency_key", "team")
_FRACTIONS = ("confidence", "importance")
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
        self._hints_for_utc = replace(self._hints, zone=UTC)
        self._layout = functools.lru_cache(64)(self._new_layout)
        self._is_kept = functools.cache(lambda name: columns.folded(name) in self._hints.keep)  # by header

    def all(self, records: Iterable[Record]) -> Iterator[Fields]:
        first, seen = None, 0
        for seen, record in enumerate(records, 1):
            first = first or record
            try:
                keywords = self._keywords(record)
            except InvalidInputError as error:
                self._reading.bad(record.place, error)
                keywords = None
            self._note_inherited(record)
            if seen == _FLAGS_CHECKED_AFTER or (seen == 1 and self._reading.delimiter):
                self._require_named_columns(first)
            if keywords is not None:
                yield Fields(record.place, keywords, record.around)
        if first is not None:
            self._require_named_columns(first)

    def _note_inherited(self, record: Record) -> None:
        for keyword in record.around.fields.keys() & self._hints.columns.keys():
            self._reading.columns.setdefault(keyword, [self._hints.columns[keyword]])

    def _require_named_columns(self, first: Record) -> None:
        for keyword, name in self._hints.columns.items():
            if keyword not in self._reading.columns:
                cause = f"there is no column {name!r}, which {columns.FLAGS[keyword]} names"
                raise self._reading.source.error(first.place, f"{cause}; {_listing(first.values)}")

    def _new_layout(self, keys: tuple[str, ...]) -> columns.Layout:
        if len(keys) > MAX_KEYS:
            raise InvalidInputError(f"it has more than the limit of {MAX_KEYS:,} keys")
        layout = columns.layout(keys, self._hints)
        for keyword, name in layout.columns.items():
            used = self._reading.columns.setdefault(keyword, [])
            names = _time_columns(layout) if keyword == "at" else name
            if names not in used and len(used) < 8:
                used.append(names)
        return layout

    def _keywords(self, record: Record) -> dict[str, Any] | None:
        """None for a record that is left out."""
        values = columns.with_paths(record.values, self._hints)
        layout = self._layout(tuple(values))
        found = {
            keyword: values[name] for keyword, name in layout.columns.items() if values[name] not in _EMPTY
        }
        if "text" not in layout.columns and "role" not in values:  # a call of a tool may have no content
            raise InvalidInputError(
                f"text is missing; {_listing(values)}. Name its column with --text-column"
            )
        # Telegram cuts a text into runs where its style changes; elsewhere the parts are paragraphs.
        separator = "" if "text_entities" in values else "\n"
        text = conversations.text_of(found.pop("text", None), self._reading, separator)
        if not text or text.isspace():
            self._reading.left_out["empty record"] += 1
            return None
        others = {name: values[name] for name in layout.others if values[name] not in _EMPTY}
        if layout.columns.get("speaker") == "role" and isinstance(others.get("name"), str):
            found["speaker"], others["role"] = others.pop("name"), values["role"]
        if layout.time_of_day is not None and "at" in found and values[layout.time_of_day] not in _EMPTY:
            if _PERIOD.fullmatch(clock := str(values[layout.time_of_day])):
                raise InvalidInputError(
                    f"{clock} is a period, or a time and its zone; give --keep {layout.time_of_day} to use "
                    "the date alone"
                )
            found["at"] = f"{found['at']} {clock}"
        for keyword in _LABELS:
            if isinstance(found.get(keyword), Mapping) and conversations.name_of(found[keyword]) is None:
                others[layout.columns[keyword]] = found.pop(keyword)
        found = {**self._hints.defaults, **record.around.fields, **found}
        keywords = {"text": text}
        for keyword, value in found.items():
            column = _time_columns(layout) if keyword == "at" else layout.columns.get(keyword, keyword)
            if (typed := self._typed(keyword, value, column)) is not None:
                keywords[keyword] = typed
        if self._hints.skip_speakers and str(keywords.get("speaker")).casefold() in self._hints.skip_speakers:
            self._reading.left_out["skipped speaker's record"] += 1
            return None
        if self._reading.delimiter is not None:
            cells = {name: self._cell(name, cell) for name, cell in others.items()}
            others = {name: value for name, value in cells.items() if value is not None}
        return _with_metadata(keywords, others)

    def _typed(self, keyword: str, value: Any, column: str) -> Any:
        if keyword in _LABELS:
            return conversations.name_of(value) or None
        if keyword == "at" and not isinstance(value, datetime):  # a reader may have read it already
            absent = isinstance(value, str) and value.strip().lower() in dates.ABSENT
            hints = self._hints_for_utc if _IN_UTC.search(column) else self._hints
            return None if absent else dates.read(value, hints)
        if keyword in _FRACTIONS:
            if isinstance(value, str):
                value = numbers.cell_value(value, "," if "," in value else ".", False)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
                raise InvalidInputError(
                    f"{column} must be a number from 0 to 1, not {value!r:.40}; if it means something else, "
                    f"give --keep {column}"
                )
            return float(value)
        if isinstance(value, str) and keyword in ("metadata", "tags", "subjects", "derived_from", "triples"):
            with contextlib.suppress(InvalidInputError):
                if isinstance(parsed := jsonl.parse(value), list | dict):
                    return parsed
            if keyword == "subjects":  # a comma may be part of a name
                return [name.strip() for name in value.split(";") if name.strip()]
            if keyword in ("tags", "derived_from"):
                words = [word.strip() for word in value.replace(";", ",").split(",") if word.strip()]
                return words if keyword == "tags" else [numbers.cell_value(word, ".", True) for word in words]
        return value

    def _cell(self, name: str, cell: str) -> object:
        if self._is_kept(name):
            return cell
        try:
            return numbers.cell_value(cell, self._hints.decimal, self._reading.delimiter == ",")
        except numbers.AmbiguousNumberError:
            raise InvalidInputError(
                f"{cell} under {name!r} is one number with a decimal point and another with a decimal comma; "
                f"give --decimal . or --decimal , or have it as text with --keep {name}"
            ) from None


def _time_columns(layout: columns.Layout) -> str:
    name = layout.columns.get("at", "at")
    return name if layout.time_of_day is None else f"{name} + {layout.time_of_day}"


def _listing(values: Mapping[str, Any]) -> str:
    return f"the record has {', '.join(repr(name[:30]) for name in list(values)[:12]) or 'no keys'}"


def _with_metadata(keywords: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
    if others and isinstance(metadata := keywords.get("metadata", {}), dict):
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
