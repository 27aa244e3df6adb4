"""Every field of an event says what it holds."""

from dataclasses import dataclass, fields

import pytest

from mnemolog.eventlog import events
from mnemolog.eventlog.event_fields import QUERY_CONTENT, Role
from mnemolog.projections.erasure.mentions import strings_in
from mnemolog.projections.search.query import _CHECKS


@pytest.mark.parametrize("kind", events.EVENT_TYPES)
def test_every_field_has_a_role(kind):
    event_type = events.EVENT_TYPES[kind]
    assert list(event_type.roles) == [field.name for field in fields(event_type)]
    assert event_type.roles.get("text", Role.TITLE) is Role.TITLE


def test_an_event_type_with_an_unclassified_field_is_refused():
    with pytest.raises(TypeError, match=r"Careless\.nickname does not say"):

        @dataclass(slots=True)
        class Careless(events.Event):
            kind = "careless"
            nickname: str

    assert "careless" not in events.EVENT_TYPES


def test_every_field_of_a_traced_query_is_classified():
    assert _CHECKS.keys() - QUERY_CONTENT == {
        "session_id",  # the trace has it in a field of its own
        *("min_importance", "importance_half_life", "linked_to", "valid_as_of", "transaction_as_of"),
        *("include_superseded", "tier_floor", "k", "min_confidence", "trace_attention"),
        *("goal_bias_weight", "recency_window", "exact", "rerank"),
    }


@pytest.mark.parametrize(
    "event",
    [
        events.ProcedureExecuted(True, 7.0, [{"tool": "a", "fallback": {"tool": "b", "duration_ms": 3}}]),
        events.SchemaRegistered("a", [{"name": "b", "type": "str"}], 1),
        events.SchemaMigrated(
            1, 2, [{"operation": "add", "new_schema": {"type": "str", "default": "a"}}], "b", False
        ),
        events.AttentionTraced(1, {"cue_text": "a", "k": 5}, [["too far"]], [9], 4, "b"),
        events.Mentioned([("a", "person", ["b"])], extractor="rules"),
    ],
)
def test_nested_content_leaves_out_the_words_and_figures_of_the_system(event):
    assert set(strings_in(list(event.user_content().values()))) == {"a", "b"}
