import pytest

from mnemolog.eventlog import events
from mnemolog.eventlog.chain import (
    Draft,
    Head,
    all_hashes_hold,
    chain_hash,
    content_hash,
    link,
)
from mnemolog.eventlog.events import Observed
from mnemolog.eventlog.rows import CONTENT_COLUMNS, Row, log_of, seq_of, to_table

HEAD = Head(6, b"h" * 32)
DRAFT = Draft(Observed("text", 0), "scope", 5, [10003], b"key")
ENVELOPE = Row._fields[: Row._fields.index("chain_hash")]


def test_rows_are_numbered_and_linked_from_the_head():
    first, second = link([DRAFT, DRAFT], 3, HEAD, 0)
    assert [(log_of(row.id), seq_of(row.id), row.seq) for row in (first, second)] == [(3, 7, 7), (3, 8, 8)]
    assert first.chain_hash == chain_hash(HEAD.hash, first) != chain_hash(b"x" * 32, first)
    assert second.chain_hash == chain_hash(first.chain_hash, second)


def test_equal_content_gets_unrelated_hashes():
    rows = link([DRAFT, DRAFT], 3, HEAD, 0) + link([DRAFT], 3, HEAD, 0)
    assert len({row.content_hash for row in rows}) == len(rows)


@pytest.mark.parametrize("field", ENVELOPE)
def test_the_chain_covers_each_field_of_the_envelope(field):
    (row,) = link([DRAFT], 3, HEAD, 2)
    assert chain_hash(HEAD.hash, row._replace(**{field: getattr(row, field) * 2})) != row.chain_hash


def test_the_chain_outlives_the_content():
    (row,) = link([DRAFT], 3, HEAD, 0)
    assert chain_hash(HEAD.hash, row._replace(**dict.fromkeys(CONTENT_COLUMNS))) == row.chain_hash


def test_bytes_cannot_move_between_fields_unnoticed():
    splits = [("ab", None, None), ("ab", "", None), ("a", "b", None), ("a", None, b"b"), (None, "ab", None)]
    assert len({content_hash(b"salt", *split) for split in splits}) == len(splits)
    (row,) = link([DRAFT], 3, HEAD, 0)
    assert chain_hash(HEAD.hash, row._replace(kind=row.kind + "s", scope="cope")) != row.chain_hash


def linked_rows():
    drafts = [
        Draft(
            events.Observed("é" * number, number),
            "0001-a",
            number,
            [7] * (number % 3),
            b"k" * (number % 2) or None,
        )
        for number in range(6)
    ]
    rows = link([*drafts, Draft(events.Encoded("m", 1, b"\0"), "", 0, [1])], 1, Head(0, b"start"), 2)
    rows[2] = rows[2].without_content()
    return rows


def test_the_check_of_a_table_passes_what_was_linked():
    rows = linked_rows()
    assert all_hashes_hold(to_table(rows), b"start")
    assert all_hashes_hold(to_table(rows).slice(3), rows[2].chain_hash)
    assert not all_hashes_hold(to_table(rows), b"other")


@pytest.mark.parametrize("field", Row._fields)
@pytest.mark.parametrize("place", [0, 2, 6])
def test_the_check_of_a_table_finds_any_changed_field(field, place):
    rows = linked_rows()
    old = getattr(rows[place], field)
    if old is None:
        new = "" if field in ("text", "payload") else b"x" * (field != "blob")
    else:
        new = old + {int: 1, str: "x", bytes: b"x", list: [1]}[type(old)]
    rows[place] = rows[place]._replace(**{field: new})
    assert not all_hashes_hold(to_table(rows), b"start")
