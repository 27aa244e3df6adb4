"""The quick JSON writer against the standard one, and the pause of the collector."""

import dataclasses
import gc
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import from_json

from mnemolog.eventlog.bulk import collector_paused, json_writer, to_json
from mnemolog.eventlog.events import EVENT_TYPES

LEAVES = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


@given(VALUES)
def test_json_is_written_and_read_as_the_standard_library_does(value):
    options = {"ensure_ascii": False, "separators": (",", ":")}
    assert to_json(value) == json.dumps(value, **options)
    assert json_writer(sort_keys=True)(value) == json.dumps(value, sort_keys=True, **options)
    assert repr(from_json(to_json(value))) == repr(value)


def test_what_is_not_json_is_refused():
    with pytest.raises(ValueError, match="Out of range"):
        to_json([float("nan")])
    with pytest.raises(TypeError):
        to_json([b""])


def test_the_collector_is_left_as_it_was():
    with collector_paused(10**6):
        with collector_paused(10**6):
            pass
        assert not gc.isenabled()
    assert gc.isenabled()


@pytest.mark.parametrize("kind", EVENT_TYPES)
def test_an_event_with_any_number_of_fields_survives_pickling(kind):
    event_type = EVENT_TYPES[kind]
    event = event_type(*([place] for place, _ in enumerate(dataclasses.fields(event_type))))
    assert pickle.loads(pickle.dumps(event)) == event
