"""What `doctor` and a certificate say that a bucket may keep after a purge."""

import json

import pytest

from mnemolog.cli import main
from mnemolog.eventlog.storage import LocalStorage


@pytest.fixture(params=["s3", "gs", "az"])
def place(request, tmp_path, monkeypatch):
    """A store's location, with its kind and what must be said of it. Its options are in the environment."""
    if request.param == "s3":
        return request.getfixturevalue("bucket"), "s3", "S3 has no soft delete"
    if request.param == "az":
        url = request.getfixturevalue("container")
        for name, value in request.getfixturevalue("azurite").options.items():
            monkeypatch.setenv(f"AZURE_STORAGE_{name.upper()}", value)
        return url, "az", "if the account has soft delete on"
    # No emulator of GCS is at hand, so a folder gives a bucket's address as its own.
    monkeypatch.setattr(LocalStorage, "location", "gs://bucket/store")
    return str(tmp_path / "store"), "gs", "for 7 days by default"


def test_doctor_says_what_the_bucket_may_keep(place, open_at, capsys):
    location, _, sentence = place
    open_at(location).close()
    assert main(["doctor", location, "--json"]) == 0
    assert sentence in json.loads(capsys.readouterr().out)["store"]["after_purge"]
    assert main(["doctor", location]) == 0
    assert sentence in " ".join(capsys.readouterr().out.split())
