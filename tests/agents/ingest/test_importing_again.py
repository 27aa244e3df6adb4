"""A file that an older reader stored in another form is not stored again without a warning."""

import warnings
from datetime import UTC, datetime

import pytest
from readers import reading_of

from mnemolog import DuplicateWarning
from mnemolog.ingest import observations

NOON = datetime(2025, 3, 25, 12, 5, tzinfo=UTC)
CHAT = "25/03/2025, 12:05 - Ida: {}\n"


@pytest.mark.parametrize(
    ("name", "data", "stored", "at"),
    [
        ("2025-03-25.md", "- Swam\n", ["Swam"], None),
        ("steps.md", "Steps:\n2. sand\n3. tar\n", ["Steps:", "sand", "tar"], None),
        ("a.txt", CHAT.format("ok <This message was edited>"), ["ok <This message was edited>"], NOON),
        ("a.txt", CHAT.format("see this"), ["see \nthis"], NOON),
        ("a.txt", CHAT.format("The gate code changed"), [CHAT.format("The gate code changed")], None),
        (
            "a.eml",
            "From: Ida\nSubject: Oars\nDate: 25 Mar 2025 12:05 +0000\n\nThe oars are in the shed.\n",
            ["Subject: Oars", "The oars are in the shed."],
            None,
        ),
    ],
)
def test_it_warns_first(open_local, tmp_path, name, data, stored, at):
    db = open_local()
    for text in stored:
        db.observe(text, at=at)
    (path := tmp_path / name).write_text(data)
    with warnings.catch_warnings(action="error"), pytest.raises(DuplicateWarning, match="older version"):
        db.ingest(path)
    assert db.count_episodes() == len(stored)


def test_a_chat_that_grew_within_a_minute_and_the_next_daily_note_are_new(open_local, tmp_path):
    db = open_local()
    files = [
        ("a.txt", CHAT.format("Is the gate shut?")),
        ("a.txt", CHAT.format("Is the gate shut?") + CHAT.format("Never mind")),
        ("2025-03-25.md", "- Swam\n"),
        ("2025-03-26.md", "- Swam\n"),
    ]
    with warnings.catch_warnings(action="error"):
        for name, data in files:
            (path := tmp_path / name).write_text(data)
            assert db.ingest(path).new == 1


def test_the_keys_that_stores_remember_stay_the_same():
    line = '{"text": "Café", "at": "2025-03-25T14:05+02:00", "speaker": "Ida", "n": [1.5, null]}\n'
    [entries] = observations.batches(reading_of(2 * line, "a.jsonl"), 0)
    keys = [entry.observation.idempotency_key for entry in entries]
    assert keys == [f"ingest/26149fd89d03359a9890e367ebef1b16/{n}" for n in (1, 2)]


def test_repeats_are_numbered_across_batches(monkeypatch):
    monkeypatch.setattr(observations, "BATCH_RECORDS", 3)
    said = "abc" + "aad" + "eee" + "bea"
    batches = observations.batches(
        reading_of("".join(f'{{"text": "{one}"}}\n' for one in said), "a.jsonl"), 0
    )
    numbers = [int(entry.observation.idempotency_key.split("/")[2]) for batch in batches for entry in batch]
    assert numbers == [said[: index + 1].count(one) for index, one in enumerate(said)]
