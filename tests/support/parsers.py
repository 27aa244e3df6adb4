"""This project's parsers, each as a function of one text, and the fragments that fuzzers build texts from."""

import contextlib
import io
from datetime import UTC, datetime
from functools import partial

from mnemolog import MnemologError
from mnemolog.client import prompt_packing, settings
from mnemolog.eventlog import anchors, times
from mnemolog.eventlog.buckets.address import Address
from mnemolog.ingest import columns, dates, formats, numbers, observations
from mnemolog.ingest.records import Hints
from mnemolog.ingest.walk import Walk
from mnemolog.operations.history import jsonl
from mnemolog.projections.erasure import mentions
from mnemolog.projections.mind import stance, surprise
from mnemolog.projections.search import filters, terms
from mnemolog.projections.search.wording import Wording
from mnemolog.projections.semantic import triples
from mnemolog.workers.extraction.base import Utterance
from mnemolog.workers.extraction.periods import periods_in
from mnemolog.workers.extraction.rules import RuleExtractor

NOW = datetime(2025, 3, 4, tzinfo=UTC)
FRAGMENTS = [
    *" \n\t\r\0a1.,:-_/\\\"'([{<#`*|=%&?@$+²٣東ß’",
    *["\u0301\u0316", "\u0f73", "\uff9e\u0301", "\u0301\u200b\u0316", "\ufdfa", "\x1b[", "\\u", "%2", "&#"],
    *["a ", "A ", "A. ", "1 ", "1,", "1.", "1:", "a-", "a_", "a'", "a:", "\n ", "- ", "# ", "```\n", "---\n"],
    *["<p>", "<![", "<!--", "<nav>", "{{", "&a ", "*a", "!!", " --> ", "=?", "From "],
    *["25/03/24, 8:49 p. m. - ", "[25.03.24, 20:49:00] ", "\u200e", "<Media omitted>", "晚上"],
    *["I ", "not ", "and ", "Ana ", "Ana: ", "my ", "I live in ", "call me ", "last ", "May ", "days ago "],
    *[
        "2025-03-04",
        "9999",
        "0001-01-01",
        "T23:59",
        "+23:59",
        "1e999",
        '{"text":',
        "]",
        "}",
        "://",
        "text,at\n",
    ],
]


def _ingest(kind, text):
    ingest_bytes(text.encode(), kind)


def ingest_bytes(data, kind=None, name="the file"):
    (file := io.BytesIO(data)).name = name
    for reading in Walk(Hints(format=kind, skip_bad=True)).readings(file):
        list(observations.batches(reading, 0))


def _ingest_within(kind, template, text):
    """Random text seldom gets past the start of a structured file."""
    _ingest(kind, template.replace("TEXT", text))


def _cell(text):
    with contextlib.suppress(numbers.AmbiguousNumberError):
        numbers.cell_value(text, None, True)


def _setting(name, text):
    settings.build(settings.gather(None, [f"{name}={text}" if name else text]), {})


PARSERS = {
    "terms": terms.terms,
    "negations": terms.affirmed_terms,
    "wording": Wording.of,
    "surprise": surprise._Wording.of,
    "stance": stance.denies,
    "name key": triples.name_key,
    "erasure": lambda text: mentions.name_test(["Ana Ruiz"])(text),
    "prompt": prompt_packing.as_json,
    "rules": lambda text: RuleExtractor().extract([Utterance(text, "Ana", NOW)]),
    "periods": lambda text: periods_in(text, times.to_micros(NOW, "now")),
    "time": lambda text: times.to_micros(text, "at"),
    "date cell": lambda text: dates.read(text, Hints()),
    "zone": dates.zone_named,
    "number cell": _cell,
    "column": columns.folded,
    "filter": lambda text: filters.parse({text: {text: text}}),
    "filter value": lambda text: filters.parse({"key": {"gte": text}, text: [text]}),
    "setting": partial(_setting, ""),
    "duration": partial(_setting, "tombstone_retention"),
    "size": partial(_setting, "memory_budget"),
    "anchor": lambda text: anchors.parse_anchor(f"anchor-{text}"),
    "bucket": lambda text: Address.parse(f"s3://{text}", None),
    "bucket prefix": lambda text: Address.parse(f"s3://bucket/{text}", None),
    "export": lambda text: jsonl.Reader(io.BytesIO(text.encode()), "export"),
    "ingest front matter": partial(_ingest_within, "markdown", "---\nauthor: TEXT\ntags: [TEXT]\n---\na"),
    "ingest charset": partial(_ingest_within, "html", "<meta charset=TEXT><p>TEXT"),
    "ingest chat line": partial(
        _ingest_within, "chat", "25/03/24, 20:49 - Ida: a\n2TEXT5/03/24, 20:4TEXT - Jo: b"
    ),
    "ingest mem0 markdown": lambda text: ingest_bytes(
        f"---\nid: {text}\n---\n{text}".encode(), name="mem0-export-a.md"
    ),
    "ingest cue": partial(_ingest_within, "subtitles", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v TEXT>TEXT"),
    "ingest mail headers": partial(
        _ingest_within,
        "mail",
        "From: TEXT\nDate: TEXT\nSubject: =?TEXT?q?a?=\nContent-Type: text/html; TEXT\n\nTEXT",
    ),
    **{f"ingest {kind or 'detected'}": partial(_ingest, kind) for kind in [None, *formats.FORMATS]},
}


def run(name, text):
    """A refusal with one of the project's errors is as good as a result."""
    with contextlib.suppress(MnemologError):
        PARSERS[name](text)
