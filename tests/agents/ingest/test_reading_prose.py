"""Plain text, Markdown and transcripts."""

from readers import NOON, read, texts

from mnemolog.eventlog import times

WRAPPED = "The harbour master wrote to say that the\nmooring fees go up in spring, as they do in\nOslo."


def test_text_is_cut_at_lines_that_no_editor_wrapped():
    data = f"Buy rope\nbuy tar\n\n{WRAPPED}\nNote, the gate is shut\n"
    assert texts(data) == ["Buy rope", "buy tar", WRAPPED, "Note, the gate is shut"]
    assert texts("Note, the gate is shut\nAnd, so is the door\n")[0] == "Note, the gate is shut"
    assert [len(texts(data, split=split)) for split in ("line", "paragraph", "file")] == [6, 2, 1]


PAGE = """---
author: Ida
date: 2025-03-25 12:05
places: [quay, "shed"]
---
Boat
====
Tarred the hull
and the oars.

## To buy
- rope
  - 8 mm
- tar

```sh
# not a heading

ls
```
## Someday
# 2025-04-01
Launched.
"""


def test_markdown_is_cut_into_blocks_under_their_headings():
    found = read(PAGE, "boat.md")
    assert [event.text for event in found] == [
        "Boat\nTarred the hull\nand the oars.",
        "To buy\nrope\n  - 8 mm",
        "To buy\ntar",
        "To buy\n```sh\n# not a heading\n\nls\n```",
        "Someday",
        "Launched.",
    ]
    assert (found[1].speaker, found[1].metadata) == (
        "Ida",
        {"heading": "Boat > To buy", "places": ["quay", "shed"]},
    )
    assert [times.to_datetime(found[index].at).day for index in (0, -1)] == [25, 1]
    assert len(texts(PAGE, "boat.md", split="section")) == 4
    assert texts("Above a rule\n\n---\nBelow\n", "a.md") == ["Above a rule", "Below"]


def test_a_heading_keeps_its_version_and_its_sharp():
    found = read("## 1.2.10\na\n## In C#\nb\n## Closed ##\nc\n## 25.03.25\nd\n", "a.md")
    assert [event.text for event in found] == ["1.2.10\na", "In C#\nb", "Closed\nc", "d"]
    assert [times.to_datetime(event.at).year for event in found] == [1970, 1970, 1970, 2025]


def test_a_table_within_prose_does_not_make_it_a_csv():
    table = "| Who | Note |\n|---|---|\n| Ida | rain |"
    assert texts(f"# Trip\nWe left.\n\n{table}\n\nHome.\n") == [
        "Trip\nWe left.",
        f"Trip\n{table}",
        "Trip\nHome.",
    ]


def test_an_answer_is_not_taken_for_the_humans_words():
    found = read("Human: Knot?\nAI: Bowline.\n")
    assert [(event.speaker, event.text) for event in found] == [("Human", "Knot?"), ("AI", "Bowline.")]


def test_transcripts_in_plain_text():
    found = read("25/03/2025, 12:05 - Ida Berg: Ready?\nPS: bring oars\n26/03/2025, 09:00 - Jo: Yes\n")
    assert [(event.speaker, event.text) for event in found] == [
        ("Ida Berg", "Ready?\nPS: bring oars"),
        ("Jo", "Yes"),
    ]
    assert times.to_datetime(found[0].at) == NOON
    assert texts("User: Knot?\n\nAssistant: Bowline.\nNote: it slips\n") == [
        "Knot?",
        "Bowline.\nNote: it slips",
    ]
    assert [event.speaker for event in read("Ida: Ready?\nJo: Yes\n", format="chat")] == ["Ida", "Jo"]
