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


def test_the_recall_command_does_not_load_the_rest():
    program = "import sys, mnemolog.cli.commands.episodes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    unwanted = ["exports", "async_memory", "api.privacy", "bams", "ingest.formats"]
    assert "mnemolog.memory" in loaded
    assert [name for name in unwanted if f"mnemolog.{name}" in loaded] == []
