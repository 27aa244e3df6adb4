"""What the release offered is still offered. Additions pass."""

import json
from dataclasses import make_dataclass
from pathlib import Path

import pytest
from public_surface import PARTS, breaks, describe

RECORD = Path(__file__).parent / "fixtures" / "public-surface.jsonl"
RECORDED = {}
# The one default that has changed: "auto" runs the rules as before, and the reader beside them.
for part, name, entry in map(json.loads, RECORD.read_text().replace("'rules'", "'auto'").splitlines()):
    RECORDED.setdefault(part, {})[name] = entry

NEEDS = {"tools": "mcp", "mnemolog.adapters.langgraph": "langgraph", "mnemolog.compat.haystack": "haystack"}


@pytest.mark.parametrize("part", PARTS)
def test_nothing_of_the_release_is_removed_or_changed(part):
    if part in NEEDS:
        pytest.importorskip(NEEDS[part], reason=f"needs the {NEEDS[part]} extra")
    found = list(breaks(RECORDED[part], PARTS[part]()))
    assert not found, "\n".join(found)


def released(cue, k=5, *, at=None, **options): ...


async def awaited(cue, k=5, *, at=None, **options): ...


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda cue, k=5, *, at=None, new=1, **others: 0, []),
        (lambda cue="", k=5, at=None, new=1, **options: 0, []),
        (lambda cue, k=5, **options: 0, ["at is gone"]),
        (lambda cue, k=5, *, at=None: 0, ["** is gone"]),
        (lambda cue, new=1, k=5, *, at=None, **options: 0, ["k has moved"]),
        (lambda cue, *, k=5, at=None, **options: 0, ["k is now keyword only"]),
        (lambda cue, /, k=5, *, at=None, **options: 0, ["cue is now positional only"]),
        (lambda cue, k=6, *, at=None, **options: 0, ["the default of k was 5, and is 6"]),
        (lambda cue, k, *, at=None, **options: 0, ["the default of k was 5, and is gone"]),
        (lambda cue, k=5, *, at=None, new, **options: 0, ["new is new, and has no default"]),
        (awaited, ["awaited was False, and is True"]),
    ],
)
def test_which_changes_to_a_function_are_breaks(changed, expected):
    found = breaks(describe("f", released), describe("f", changed))
    assert list(found) == [f"f: {line}" for line in expected]


def test_a_lost_field_or_base_is_a_break():
    old, new = (
        make_dataclass("E", ["a", "b"], bases=(KeyError,)),
        make_dataclass("E", ["a"], bases=(LookupError,)),
    )
    assert list(breaks(describe("E", old), describe("E", new))) == [
        "E: KeyError is gone from its bases",
        "E: b is gone",
        "E.b is gone",
    ]
