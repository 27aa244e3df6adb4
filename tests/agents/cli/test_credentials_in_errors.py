"""A URL that is given in the wrong place is not repeated with its credentials."""

import pytest

KEY = "hunter2/hunter2"


@pytest.mark.parametrize("url", [f"s3://id:{KEY}@bucket/a.jsonl", f"az://bucket/a.jsonl?sv=1&sig={KEY}"])
@pytest.mark.parametrize("command", ["export", "ingest", "stats"])
def test_an_error_hides_a_urls_login_and_query(observe, on_store, command, url):
    observe("The kettle is on")
    run = on_store(command, url)
    assert run.code != 0
    assert "hunter2" not in run.out + run.err
