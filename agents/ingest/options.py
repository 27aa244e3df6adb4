"""What a caller may say about the input, checked. Each keyword is a flag of `mnemolog ingest`."""

from collections.abc import Collection, Sequence
from typing import Any, TypedDict

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns, dates
from mnemolog.ingest.records import Hints

SPLITS = ("line", "paragraph", "section", "file")
_LISTS = ("skip_speaker", "tag", "keep", "drop")


class IngestOptions(TypedDict, total=False):
    skip_bad: bool
    refuse_duplicates: bool
    skip_speaker: Sequence[str] | None
    source: str | None
    session: str | None
    speaker: str | None
    tag: Sequence[str] | None
    text_column: str | None
    time_column: str | None
    speaker_column: str | None
    session_column: str | None
    source_column: str | None
    subjects_column: str | None
    keep: Sequence[str] | None
    drop: Sequence[str] | None
    date_order: str | None
    time_format: str | None
    timezone: str | None
    format: str | None
    encoding: str | None
    delimiter: str | None
    header: str | None
    decimal: str | None
    records_key: str | None
    split: str | None


def hints_of(options: IngestOptions) -> Hints:
    from mnemolog.ingest import formats  # which loads every reader

    given = {name: _checked(name, value) for name, value in options.items() if value is not None}
    delimiter = "\t" if given.get("delimiter") in ("tab", r"\t") else given.get("delimiter")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n '):
        raise InvalidInputError("--delimiter takes one character, other than a quote or a space, or 'tab'")
    named = {keyword: flag[2:].replace("-", "_") for keyword, flag in columns.FLAGS.items()}
    defaults = {"source": "source", "session": "session", "speaker": "speaker", "tags": "tag"}
    return Hints(
        format=_choice(given, "format", formats.FORMATS),
        columns={keyword: given[name] for keyword, name in named.items() if name in given},
        keep=frozenset(map(columns.folded, given.get("keep", ()))),
        drop=frozenset(map(columns.folded, given.get("drop", ()))),
        defaults={keyword: given[name] for keyword, name in defaults.items() if name in given},
        encoding=given.get("encoding"),
        header=tuple(name.strip() for name in given["header"].split(",")) if "header" in given else None,
        delimiter=delimiter,
        decimal=_choice(given, "decimal", (".", ",")),
        records_key=given.get("records_key"),
        split=_choice(given, "split", SPLITS),
        date_order=_choice(given, "date_order", dates.ORDERS),
        time_format=given.get("time_format"),
        zone=dates.zone_named(given.get("timezone", "UTC")),
        skip_speakers=frozenset(name.casefold() for name in given.get("skip_speaker", ())),
        skip_bad=given.get("skip_bad", False),
    )


def _checked(name: str, value: object) -> Any:
    if name not in IngestOptions.__annotations__:
        raise InvalidInputError(
            f"unknown option {name!r:.60}; there are {', '.join(IngestOptions.__annotations__)}"
        )
    if IngestOptions.__annotations__[name] is bool:
        return checks.flag(value, name)
    if name in _LISTS:
        return [checks.instance(item, f"each of {name}", str) for item in checks.items(value, name)]
    return checks.instance(value, name, str)


def _choice(given: dict[str, Any], name: str, choices: Collection[str]) -> str | None:
    return choice(given.get(name), f"--{name.replace('_', '-')}", choices)


def choice(given: str | None, flag: str, choices: Collection[str]) -> str | None:
    if given is not None and given.lower() not in choices:
        raise InvalidInputError(f"{flag} takes {' or '.join(map(repr, choices))}, not {given!r:.60}")
    return None if given is None else given.lower()
