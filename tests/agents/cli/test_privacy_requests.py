"""`mnemolog privacy find`, `export` and `erase`."""

import re

import pytest

from mnemolog.cli import app


@pytest.mark.parametrize("command", app.GROUPS["privacy"].commands)
def test_each_command_of_the_group_has_an_example(cli, command):
    assert re.search(
        rf"Examples?:\n(    .*\n)*    mnemolog privacy {command}\b", cli("privacy", command, "-h").out
    )


def test_common_options_may_come_before_the_group(cli, store, observe):
    hers = observe("Marta Kowalska called.", "--scope", "a")
    observe("Marta Kowalska wrote.", "--scope", "b")
    found = cli("--scope", "a", "--json", "privacy", "find", store, "Marta Kowalska").json
    assert [one["id"] for one in found["certain"] if one["kind"] == "episode"] == [hers]


def test_a_request_goes_through_a_review_file(cli, store, observe, stored_texts, tmp_path):
    review, export = tmp_path / "review.json", tmp_path / "marta.json"
    observe("Marta Kowalska called.", "--scope", "a")
    part = observe("Marta owes money.")
    observe("Otto called.")
    assert "1 certain and 1 possible" in cli("privacy", "find", store, "Marta Kowalska", "--out", review).out
    assert cli("privacy", "export", store, review, export, "--include", part, "--json").json["memories"] == 2
    assert "Marta owes money." in export.with_suffix(".html").read_text()
    erase = ("privacy", "erase", store, review, "--reason", "request 17", "--include", part, "--purge")
    assert "--yes" in cli(*erase).error(2)
    assert "no memory" in cli(*erase, "--yes", "--scope", "a").error(3)
    observe("Marta Kowalska is back.")
    run = cli(*erase, "--yes")
    assert ("Purged" in run.out, "is back" in run.out, "1 finding" in run.err) == (True, True, True)
    assert sorted(stored_texts()) == ["Marta Kowalska is back.", "Otto called."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "not what"),
        ('{"person": "a", "certain": [{}], "possible": []}', "certain.0"),
    ],
)
def test_a_damaged_review_is_refused(cli, store, observe, tmp_path, content, cause):
    observe("Marta Kowalska called.")
    (review := tmp_path / "review.json").write_text(content)
    assert cause in cli("privacy", "erase", store, review, "--reason", "r").error(2)


def test_a_write_takes_subjects(cli, store, on_store, observe, tmp_path):
    hers, rows = ("--subject", "Marta Kowalska"), tmp_path / "rows.csv"
    parcel = observe("Her parcel came back.", *hers)
    assert on_store("learn", "parcel 7", "went_to", "Porto", *hers).code == 0
    rows.write_text('text,subjects\nThey argued.,"Kowalska, Marta; Jan Nowak"\n')
    assert on_store("ingest", rows, "--subjects-column", "subjects").code == 0
    [argued] = on_store("episodes", "--limit", 1, "--json").json["episodes"]
    assert argued["provenance"]["subjects"] == ["Kowalska, Marta", "Jan Nowak"]
    assert "Marta Kowalska" in on_store("show", parcel).out
    found = cli("privacy", "find", store, "Marta Kowalska", "--json").json["certain"]
    assert {one["text"] for one in found} == {
        "Her parcel came back.",
        "parcel 7 went to Porto",
        "They argued.",
    }


def test_a_column_named_subjects_is_metadata_unless_its_flag_is_given(on_store, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("text,subjects\nBo sat the exams.,3\n")
    assert on_store("ingest", rows).code == 0
    [episode] = on_store("episodes", "--json").json["episodes"]
    assert (episode["provenance"]["subjects"], episode["provenance"]["metadata"]) == ([], {"subjects": 3})
