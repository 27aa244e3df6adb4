"""Growable columns and the idempotency keys, against lists and dicts."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.projections.columns import ABSENT, Column, Labels, Strings, position, positions, present
from mnemolog.projections.keys import Keys


@given(st.lists(st.lists(st.integers(-(2**63), 2**63 - 1))))
def test_a_column_keeps_what_it_is_given(batches):
    column, expected = Column(np.int64), []
    for batch in batches:
        column.extend(batch)
        expected += batch
        assert (len(column), column.values.tolist()) == (len(expected), expected)


def test_padding_only_adds():
    column = Column(np.int32, 2)
    column.extend([(1, 2)])
    column.pad(3, 7)
    column.pad(2, 9)
    assert column.values.tolist() == [[1, 2], [7, 7], [7, 7]]


def test_a_large_column_starts_on_a_cache_line():
    column = Column(np.uint64, 128)
    for batch in range(8):
        column.grow(100)[:] = batch
        assert column.values.ctypes.data % 64 == 0
    assert column.values[::100, -1].tolist() == list(range(8))


@given(st.lists(st.lists(st.text())))
def test_strings(batches):
    strings, expected = Strings(), [text for batch in batches for text in batch]
    for batch in batches:
        strings.extend(iter(batch))
    assert [strings[row] for row in range(len(expected))] == expected
    assert strings.between(len(expected) // 2, len(expected)) == expected[len(expected) // 2 :]


@given(st.lists(st.sampled_from([None, "", "a", "b"])))
def test_labels(values):
    labels = Labels()
    labels.extend(values[:2])
    labels.extend(values[2:])
    assert [labels[row] for row in range(len(labels))] == values
    for wanted in ("", "a", "never"):
        assert labels.equal_to(wanted).tolist() == [value == wanted for value in values]


@given(st.sets(st.integers(1, 20)), st.lists(st.integers(0, 21)))
def test_positions(held, wanted):
    ids = np.array(sorted(held), np.int64)
    expected = [sorted(held).index(one) if one in held else None for one in wanted]
    assert [position(ids, one) for one in wanted] == expected
    assert positions(ids, wanted).tolist() == [ABSENT if row is None else row for row in expected]
    assert present(positions(ids, wanted)).tolist() == [row for row in expected if row is not None]


def test_keys_with_zero_bytes_are_found_after_they_are_packed():
    keys, hashes = Keys(), [n.to_bytes(16, "little") for n in range(2000)]
    for event, key_hash in enumerate(hashes[::2]):
        keys.add(key_hash, event)
    assert [keys.event(key_hash) for key_hash in hashes[::2]] == list(range(1000))
    assert {keys.event(key_hash) for key_hash in [*hashes[1::2], b"\xff" * 16]} == {None}
