"""Front matter, templates, daily notes, and Markdown that is longer than the parser's window."""

import pytest
from readers import read, reading_of, refusal, texts

from mnemolog.eventlog import times
from mnemolog.ingest import markdown, observations


def day_of(event):
    return str(times.to_datetime(event.at).date())


@pytest.mark.parametrize(
    ("author", "speaker"),
    [
        ('\n  - "[[Ida Berg]]"', "Ida Berg"),
        (" [[Ida Berg]]", "Ida Berg"),
        (' ["[[People/ida|Ida]]", Jo]', "Ida, Jo"),
        ("\n  name: Ida\n  site: x", "Ida"),
        (" >-\n  Ida\n  Berg", "Ida Berg"),
        (" No # a surname", "No"),
        (" []", None),
        (" ~", None),
        (" {{author}}", None),
    ],
)
def test_any_way_to_write_an_author(author, speaker):
    [event] = read(f"---\nauthor:{author}\ncreated: '[[2025-03-25]]'\n---\nStake them.\n", "a.md")
    assert (event.speaker, day_of(event), event.text) == (speaker, "2025-03-25", "Stake them.")


def test_nested_properties_and_tags():
    data = "---\nboat: &b {name: Tern, sails: [jib]}\nother:\n  <<: *b\n  v: 1.10\ntags: ['#sea', 7]\n---\na"
    [event] = read(data, "a.md")
    assert event.tags == ["sea", "7"]
    assert event.metadata["other"] == {"name": "Tern", "sails": ["jib"], "v": "1.10"}


@pytest.mark.parametrize(
    "value", ["{{date}}", '"{{date}}"', "{{date:YYYY}} {{time}}", '<% tp.date.now("a: b") %>']
)
def test_a_placeholder_is_no_date(value):
    [event] = read(f"---\ncreated: {value}\nauthor: Ida\n---\nPlan\n", "a.md")
    assert (event.at, event.speaker, event.metadata) == (0, "Ida", {"created": value.strip('"')})


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("properties", "said"), [("a: 1\ntitle: Knots: a list\n", "line 3"), (ALIASES, "limit")]
)
def test_bad_front_matter_is_named_and_the_note_is_kept(properties, said):
    reading = reading_of(f"---\n{properties}---\nBowline\n", "a.md")
    [[entry]] = observations.batches(reading, 0)
    assert entry.observation.event.text == "Bowline"
    assert entry.observation.event.metadata == {"front_matter": properties.strip()}
    assert said in reading.warnings["front matter"]


def test_a_bad_date_is_blamed_on_its_own_line():
    assert "a.md, line 3: 'soon'" in refusal("---\na: 1\ndate: soon\n---\n\nText\n", "a.md")
    assert texts("---\nOnly a rule\n---\nmore\n", "a.md") == ["Only a rule\nmore"]


@pytest.mark.parametrize(
    "name",
    ["2025-03-25", "2025_03_25 Tuesday", "Call 20250325", "202503251205", "2025/03/25", "March 25th, 2025"],
)
def test_a_daily_note_is_dated_by_its_name(name):
    assert day_of(read("- pill\n", f"vault/{name}.md")[0]) == "2025-03-25"
    assert day_of(read("---\ndate: 2024-01-02\n---\npill\n", f"{name}.md")[0]) == "2024-01-02"


def test_a_name_that_is_no_sure_date():
    assert [read("a", name)[0].at for name in ("1.2.10.md", "2025-13-45.md", "1742904300.md")] == [0, 0, 0]
    assert "--date-order" in refusal("a", "03-04-2025.md")


def test_the_window_does_not_change_the_blocks(monkeypatch):
    data = (
        "Title\n===\nOne\ntwo\n```\n# a\n\n\nb\n```\n\n"
        "1. x\n\n   y\n2. z\n   - w\n\n> q\n> r\n***\n• s\n• t\n" * 3
    )
    whole = texts(data, "a.md")
    assert whole[:4] == [
        "Title\nOne\ntwo\n```\n# a\n\n\nb\n```",
        "Title\nx\n\n   y",
        "Title\nz\n   - w",
        "Title\n> q\n> r",
    ]
    for chars in range(1, 60, 3):
        monkeypatch.setattr(markdown, "_WINDOW_CHARS", chars)
        assert texts(data, "a.md") == whole


def test_a_line_may_be_wrapped_before_a_capital():
    first = "The mooring fees go up in spring, according to a letter that Captain"
    assert len(texts(f"{first}\nOlsen sent to every owner in the harbour last week.\n")) == 1
    assert len(texts(f"{first}\nBuy rope\n")) == 2
