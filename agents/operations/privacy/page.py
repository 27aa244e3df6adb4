"""An export as one HTML page, with no script and nothing to fetch."""

import json
from collections.abc import Mapping
from html import escape
from itertools import groupby
from typing import Any

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2024; max-width: 48rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.2rem; margin: 2rem 0 .4rem; border-bottom: 1px solid #ccd0d5 }
h3 { font-size: 1rem }
article { margin: 1rem 0; padding-left: 1rem; border-left: 3px solid #ccd0d5; break-inside: avoid }
article p { margin: 0; white-space: pre-wrap }
dl { margin: .2rem 0 0; font-size: .85rem; color: #555c64 }
dl div { display: inline-block; margin-right: 1rem }
dt, dd { display: inline; margin: 0; unicode-bidi: isolate }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LABELS = {
    "id": "Number",
    "at": "From",
    "stored_at": "Stored",
    "derived_from": "Based on",
    "subjects": "About",
    "withheld": "Parts withheld",
    "extracted": "Read by a program",
}
_TIMES = ("at", "until", "stored_at")
_TRIPLE = ("subject", "predicate", "object")


def render(document: Mapping[str, Any]) -> str:
    title = escape(f"What is held about {document['person'] or document['topic']}")
    summary = f"As of {_time(document['exported_at'])}."
    if document["withheld"]:
        summary += " Parts that are only about someone else are marked as withheld."
    sections = (
        ("What was stored", document["memories"]),
        ("What was worked out from it", document["derived"]),
    )
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">\n<title>{title}</title>\n'
        f"<style>{_STYLE}</style>\n<h1>{title}</h1>\n<p>{escape(summary)}</p>\n"
        + "".join(_section(*section) for section in sections)
        + "</html>\n"
    )


def _section(heading: str, records: list[dict[str, Any]]) -> str:
    scopes = (
        f"<h3>Held by <bdi>{escape(scope or 'a scope without a name')}</bdi></h3>\n"
        + "".join(map(_article, own))
        for scope, own in groupby(records, lambda record: record["scope"])
    )
    return f"<h2>{heading} ({len(records):,})</h2>\n{''.join(scopes) or '<p>Nothing.</p>'}\n"


def _article(record: dict[str, Any]) -> str:
    text = record.get("text")
    if text is None:
        text = f"{record['subject']} {record['predicate'].replace('_', ' ')} {record['object']}"
    fields = "".join(
        f"<div><dt>{escape(_LABELS.get(name, name.replace('_', ' ').capitalize()))}:</dt> "
        f"<dd>{escape(_words(name, value))}</dd></div>"
        for name, value in record.items()
        if name not in ("text", "scope", *_TRIPLE)
        and value not in (None, "", [], {})
        and (value or name != "withheld")
    )
    return f'<article><p dir="auto">{escape(text)}</p><dl>{fields}</dl></article>\n'


def _words(name: str, value: object) -> str:
    if name in _TIMES:
        return _time(str(value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
        return ", ".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _time(iso: str) -> str:
    return f"{iso[:10]} {iso[11:16]} {'UTC' if iso.endswith('Z') else iso[-6:]}"
