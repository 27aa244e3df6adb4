"""A name is erased however a tool's output escapes it, and other words are not."""

import html
import json
import quopri
import random
from email.header import Header
from urllib.parse import quote, quote_plus

import pytest

from mnemolog import UnlearnTarget
from mnemolog.projections.erasure import escapes
from mnemolog.projections.erasure.mentions import name_test

ENCODERS = {
    "json": json.dumps,
    "python": ascii,
    "bytes": lambda text: repr(text.encode()),
    "url": quote,
    "form": quote_plus,
    "html": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "mail": lambda text: quopri.encodestring(text.encode(), quotetabs=True).decode(),
}
ANA = [
    json.dumps({"body": "Thanks,\nAna Ruiz"}),
    json.dumps(json.dumps({"body": "thanks,\tana\nruiz"})),
    json.dumps("\x1b[1;31mAna\x1b[0m Ruiz"),
    "Ana%20Ruiz",
    "to%3DAna%252520Ruiz",
    "%41%6E%61%20%52%75%69%7A",
    "user=ANA%20RUIZ",
    "Ana&nbsp;Ruiz",
    "Ana&amp;amp;nbsp;Ruiz",
    "Ana&nbspRuiz",
    r"Ana\u0026#x20;Ruiz",
    r"\u{41}na\ Ruiz",
    "<b>A</b>na <i class='x'>Ruiz</i>",
    "<td>Ana</td><td>Ruiz</td>",
    "<span>name</span><span>ana</span><span>ruiz</span>",
    "&lt;b&gt;Ana&lt;/b&gt; Ruiz",
    "Ana=20Ru=\r\niz",
    "\x1b[32mAna Ruiz\x1b[0m",
    "INFO\x1b(B\x1b[mAna\x1b[1CRuiz",
    r"\033[1mAna Ruiz",
    "[32mAna Ruiz[0m",
    "Hi\u200eAna\u200bRuiz",
    *(f"A{mark}na Ru{mark}iz" for mark in "\u200c\u200d\u200f\u202e\u2066\u061c\ufeff\u034f\U000e0041"),
]


def erased(db, target):
    return {change.id for change in db.plan_unlearn(target).changes if change.kind == "episode"}


@pytest.mark.parametrize(
    "target", [UnlearnTarget.concept("Ana Ruiz"), UnlearnTarget.pattern(r"\bana\s+ruiz\b")]
)
def test_texts_metadata_and_tags(open_local, target):
    db = open_local()
    db.observe_many(["banana%20Ruiz", "Ana&nbsp;Ruizal", "plain"])
    named = {db.observe(text): text for text in ANA}
    named |= {db.observe("result", metadata={"out": [{"body": text}]}): text for text in ANA}
    named[db.observe("tagged", tags=["Ana%20Ruiz"])] = "tag"
    named[db.observe("fetched", source="https://crm.example/Ana%20Ruiz")] = "source"
    found = erased(db, target)
    assert [text for episode, text in named.items() if episode not in found] == []
    assert found == set(named)


def test_other_kinds_of_memory(open_local):
    db = open_local()
    text = json.dumps({"customer": "José Núñez"})
    db.observe(text)
    db.learn("ticket", "body", text)
    db.set_goal("answer " + quote("José Núñez"))
    report = db.unlearn(UnlearnTarget.concept("José Núñez"), "asked")
    assert (report.episodes_removed, report.facts_removed, db.active_goals()) == (1, 1, [])
    assert db.recall("customer").matches == []


@pytest.mark.parametrize("name", ["José Núñez", "Dara O'Shea", "𠮷田", "Иван Петров"])
def test_any_two_encodings(name):
    test, other = name_test([name]), name_test([name + "a" if name != "𠮷田" else "吉田"])
    for inner, first in ENCODERS.items():
        for outer, second in ENCODERS.items():
            text = second(first(f'Dear "team",\n{name}\tsays hello'))
            assert test(text), (inner, outer, text)
            assert not other(text), (inner, outer, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("José", "Jos%E9"),
        ("José", "Jos=E9"),
        ("José", "x " * 35 + "Jos=C3=\n=A9"),
        ("José", r"Jos\303\251"),
        ("José", r"Jos\N{LATIN SMALL LETTER E WITH ACUTE}"),
        ("Иван Петров", "From: " + Header("Иван Петров", "utf-8", maxlinelen=30).encode()),
        ("Tom", r"C:\Users\tom"),
        ("Tom Lee", r"C:\tom%20lee"),
        ("tsmith", r"CORP\tSmith"),
        ("Ada", "user=ADA"),
        ("Ana", "<ana@example.com>"),
        ("Ana", "see<a title='Ana'>here</a>"),
        ("Regina", "a&regina;"),
        ("AT&amp;T", "AT&amp;T"),
    ],
)
def test_found(name, text):
    assert name_test([name])(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("Ana", encode("Anaïs ate a banana")) for encode in ENCODERS.values()),
        ("Ana", "ban<b>ana</b>"),
        ("Ana", "<em class='hit'>Ana</em>tomy"),
        ("Ana", "ban\x1b[01;31m\x1b[Kana\x1b[m"),
        ("Ana", "ban\u200dana BAN\u00adANA"),
        ("Ana", "x " * 36 + "ban=\nana"),
        ("Nana", json.dumps("Thanks,\nAna")),
    ],
)
def test_not_found(name, text):
    assert not name_test([name])(text)


def test_broken_escapes_are_left_as_text():
    pieces = [*"\\%&<>=[;#?{}ux9Dm \n\x1b\u200b", r"\ud83d", r"\U00ffffff", r"\N{no}", "&#" + "9" * 5000]
    pieces += ["=?nope?Q?a?=", "=?utf-8?B?a?=", "=?hex?Q?zz?=", "=?utf-8?Q?=FF?=", "%C3", "&#xD800;"]
    chance = random.Random(7)
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=8)) + " . Ana"
        assert " Ana" in {reading[-4:] for reading in escapes.readings(text)}
