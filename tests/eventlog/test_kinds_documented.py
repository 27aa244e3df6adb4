import re
from pathlib import Path

from mnemolog.eventlog.events import EVENT_TYPES, Lineage

PAGE = Path(__file__).parents[2] / "docs/reference/log-format.md"


def test_the_manual_lists_every_kind_with_its_fields_and_lineage():
    section = PAGE.read_text().partition("## Event kinds")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| `(\w+)`(.*)$", section, re.MULTILINE))
    assert set(rows) == set(EVENT_TYPES)
    for kind, event_type in EVENT_TYPES.items():
        assert [name for name in event_type.__slots__ if f"`{name}`" not in rows[kind]] == [], kind
        assert ("†" in rows[kind]) == (event_type.lineage is Lineage.NEEDS_ONE), kind
