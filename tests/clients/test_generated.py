import runpy
from pathlib import Path

import pytest

pytest.importorskip("fastapi", reason="needs the server extra")

ROOT = Path(__file__).parents[2]


def test_the_clients_types_and_calls_are_those_of_the_servers_schema():
    files = runpy.run_path(str(ROOT / "clients" / "generate.py"))["files"]()
    assert {path.suffix for path in files} == {".py", ".ts"}
    stale = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "the server's schema has changed: run `make clients`"
