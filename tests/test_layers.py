"""Each folder imports only from those below it, and only the Ray runtime knows of Ray."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["eventlog", "projections", "workers", "actors", "agents"]


def imports(path):
    """Every dotted name that a file imports, in functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def layer_of(name):
    return name[1] if name[1:] and name[1] in LAYERS else "agents"


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_below(layer):
    files = list((ROOT / layer).rglob("*.py"))
    above = LAYERS[LAYERS.index(layer) + 1 :]
    names = [(path.name, name) for path in files for name in imports(path)]
    assert files
    assert [(file, name) for file, name in names if name[0] == "mnemolog" and layer_of(name) in above] == []
    assert [(file, name) for file, name in names if name[0] in LAYERS] == []


def test_only_the_ray_runtime_imports_ray():
    files = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    users = {path for path in files if any(name[0] == "ray" for name in imports(path))}
    assert users
    assert users <= set((ROOT / "actors" / "runtimes").glob("ray_*.py"))
