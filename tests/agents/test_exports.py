"""The names of `mnemolog` are those of `exports`, and each loads only its own module."""

import subprocess
import sys

import pytest

import mnemolog
from mnemolog import exports


def test_each_name_is_the_exported_object():
    assert all(getattr(mnemolog, name) is getattr(exports, name) for name in exports.__all__)
    with pytest.raises(AttributeError, match="module 'mnemolog' has no attribute 'Memry'"):
        _ = mnemolog.Memry


def test_the_recall_command_does_not_load_the_rest(tmp_path):
    with mnemolog.Memory.open(tmp_path, encoder="lexical") as db:
        db.observe("Ana lives in Oslo.")
    program = "import sys, mnemolog.cli; mnemolog.cli.main(); print(*sys.modules)"
    command = [sys.executable, "-P", "-c", program, "recall", tmp_path, "Where does Ana live?"]
    loaded = subprocess.check_output(command, text=True).split()
    own = ["exports", "memory", "operations", "ingest", "projections.erasure.escapes"]
    unwanted = ["asyncio", "pandas", "pyarrow.compute", "rich.console", *(f"mnemolog.{name}" for name in own)]
    assert {"Oslo.", "mnemolog.api.recall"} <= set(loaded)
    assert [name for name in unwanted if name in loaded] == []
