import io
import json
import sys
from typing import NamedTuple

import pytest

from mnemolog.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert (self.code, self.err) == (0, "")
        return json.loads(self.out)

    def error(self, code):
        """The one line of a run that failed with this code."""
        assert self.code == code, self.err
        [line] = self.err.splitlines()
        assert line.startswith("mnemolog: ")
        return line


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*arguments, stdin=b"", typed=None):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed or stdin)))
        sys.stdin.isatty = lambda: typed is not None
        return Run(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def on_store(cli, store):
    """Runs a command on `store`, with the lexical encoder."""
    return lambda command, *rest, **options: cli(command, store, "--encoder", "lexical", *rest, **options)


@pytest.fixture
def observe(on_store):
    return lambda *arguments, **options: on_store("observe", *arguments, "--json", **options).json[
        "episode_id"
    ]


@pytest.fixture
def stored_texts(on_store):
    query = "select text from episodes order by id"
    return lambda: [row["text"] for row in on_store("sql", query, "--json").json["rows"]]
