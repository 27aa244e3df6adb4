"""Reading ahead changes neither which error comes first nor how much is held."""

from readers import reading_of, refusal

from mnemolog.ingest import observations
from mnemolog.ingest.read_ahead import ReadAhead
from mnemolog.ingest.records import Record

FAULTS = ['{"text": "a", "visibility": "all"}', '{"text": "a", "at": "soon"}', "{"]  # the last step's first


def lines(faults):
    return "\n".join(['{"text": "a"}', *faults])


def test_the_first_fault_in_the_file_is_named_whichever_step_finds_it():
    for start in range(len(FAULTS)):
        assert refusal(lines(FAULTS[start:]), "a.jsonl").startswith("a.jsonl, line 2: ")
    list(observations.batches(reading := reading_of(lines(FAULTS), "a.jsonl", skip_bad=True), 0))
    assert list(reading.warnings) == ["line 2", "line 3", "4"]


def test_large_records_are_not_held():
    def taken(text):
        ahead, records = ReadAhead(True), iter([Record("", {"metadata": {"page": text}})] * 100)
        next(ahead.of(ahead.of_records(records)))
        return 100 - len(list(records))

    assert taken("x" * 100_000) == 1 < taken("x")
