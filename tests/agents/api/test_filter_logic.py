"""And, or and not in metadata filters."""

import pytest

from mnemolog import InvalidInputError, Query, QueryPattern, UnlearnTarget
from mnemolog.adapters.value_filters import ValueFilter

ROWS = [
    {"topic": "food", "price": 5},
    {"topic": "food", "price": 50},
    {"topic": "travel", "price": 5, "or": "x", "not": 3, "and": [1, 2], "$ref": "a"},
    {},
]
FOOD, CHEAP = {"topic": "food"}, {"price": {"$lt": 10}}
CASES = [
    ({"$or": [FOOD, CHEAP]}, [0, 1, 2]),
    ({"$and": [FOOD, CHEAP]}, [0]),
    ({"$not": FOOD}, [2, 3]),
    ({"$not": FOOD | CHEAP}, [1, 2, 3]),
    ({"$not": [FOOD, CHEAP]}, [3]),
    ({"price": 5, "$or": [{"$not": FOOD}, {"price": 50}]}, [2]),
    ({"or": "x"}, [2]),
    ({"not": {"$gte": 3}}, [2]),
    ({"and": [1, 2]}, [2]),
    ({"$ref": {"$eq": "a"}}, [2]),
]
PLAIN = [
    ({"or": [{"and": [FOOD, CHEAP]}, {"not": {"topic": {"exists": True}}}]}, [0, 3]),
    ({"or": [FOOD], "$or": [CHEAP]}, [0]),
]


def nested(depth):
    return FOOD if not depth else {"$and": [nested(depth - 1)]}


@pytest.mark.parametrize(("wanted", "rows"), [*CASES, *PLAIN, (nested(8), [0, 1])])
def test_recall_listing_and_unlearning_agree(db, wanted, rows):
    ids = [db.observe(f"Receipt {n}", metadata=row) for n, row in enumerate(ROWS)]
    expected = {ids[row] for row in rows}
    query = Query("receipt", metadata=wanted, trace_attention=True)
    found = db.recall(query)
    assert {match.episode_id for match in found.matches} == expected
    assert db.attention_trace(found.attention_trace.id).query == query
    assert {one.id for one in db.episodes(metadata=wanted)} == expected
    db.unlearn(UnlearnTarget.pattern(QueryPattern(metadata=wanted)), "asked")
    assert {one.id for one in db.episodes()} == set(ids) - expected


@pytest.mark.parametrize(("wanted", "rows"), CASES)
def test_langgraph_filters_agree(wanted, rows):
    assert [n for n, row in enumerate(ROWS) if ValueFilter.of(wanted)(row)] == rows


@pytest.mark.parametrize("check", [lambda wanted: Query(metadata=wanted), ValueFilter.of])
@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"$nor": [FOOD]}, "unknown operator '.nor'"),
        ({"$or": [{"$where": "x"}]}, "unknown operator '.where'"),
        ({"$or": []}, "needs a list of filters"),
        ({"$or": [FOOD, {}]}, "may be empty"),
        ({"$and": FOOD}, "needs a list of filters"),
        ({"$not": "food"}, "needs a filter"),
        (nested(9), "more than 8 levels"),
    ],
)
def test_a_wrong_filter_is_refused(check, wanted, cause):
    with pytest.raises(InvalidInputError, match=cause):
        check(wanted)


def test_a_filter_has_a_limit_on_its_size():
    with pytest.raises(InvalidInputError, match="more than 1,000 conditions"):
        Query(metadata={"or": [{"n": n} for n in range(1001)]})
