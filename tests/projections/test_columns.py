"""Growable columns and the idempotency keys, against lists and dicts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.projections.columns import (
    ABSENT,
    Column,
    Labels,
    Multimap,
    Packed,
    Strings,
    position,
    positions,
    present,
)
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
    distinct, places = strings.distinct_between(len(expected) // 2, len(expected))
    assert [distinct[place] for place in places] == expected[len(expected) // 2 :]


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


def restored(saved, new):
    new.restore(saved.save())
    return new


def test_keys_with_zero_bytes_survive_a_snapshot():
    keys, hashes = Keys(), [n.to_bytes(16, "little") for n in range(400)]
    for event, key_hash in enumerate(hashes):
        keys.add(key_hash, event)
    assert list(map(restored(keys, Keys()).event, hashes)) == list(range(400))


def test_labels_keep_their_codes_through_a_snapshot():
    labels = Labels()
    labels.extend(["plumless", None, ("a", "b c")])
    labels = restored(labels, Labels())
    labels.extend(["buckeroo", ("a b", "c"), "plumless", ("a", "b c")])  # two pairs with one hash each
    assert labels.codes.tolist() == [0, ABSENT, 1, 2, 3, 0, 1]
    assert list(labels.distinct) == ["plumless", ("a", "b c"), "buckeroo", ("a b", "c")]


def test_a_packed_list_is_the_same_list_before_and_after():
    packed = Packed(str, int)
    for number in range(5):
        packed.append(number)
        if number == 2:
            packed = restored(packed, Packed(str, int))
    assert (list(packed), packed[-4], packed[4], packed[1:4]) == ([0, 1, 2, 3, 4], 1, 4, [1, 2, 3])


@pytest.mark.parametrize("batch", [1, 100, 700])
def test_a_multimap_gives_values_in_the_order_they_came(batch):
    multimap, pairs = Multimap(), [(number * 7 % 11, number) for number in range(700)]
    for end in range(batch, 701, batch):
        multimap.extend(pairs[end - batch : end])
        assert multimap.get(3) == [value for key, value in pairs[:end] if key == 3]
    assert multimap.get(11) == []


def test_columns_that_share_their_rows_part_when_one_differs():
    one, other = Labels(), Labels()
    for labels in (one, other):
        labels.extend([None, None])
    assert one.codes is other.codes
    one.extend(["a", None])
    other.extend([None] * 300)
    assert [one[row] for row in range(4)] == [None, None, "a", None]
    assert one.equal_to(None).tolist() == [True, True, False, True]
    assert other.codes.tolist() == [-1] * 302
    (third := Labels()).extend([None, None])
    assert third.codes.tolist() == [-1, -1]
