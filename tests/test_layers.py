"""Each folder imports only from those below it, with no cycle, and only one runtime knows of Ray."""

import ast
import graphlib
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
    entry_point = ROOT / "agents" / "server" / "ray_serve.py"  # only Ray Serve imports it
    assert users <= {*(ROOT / "actors" / "runtimes").glob("ray_*.py"), entry_point}


def test_no_imports_form_a_cycle():
    """Those under TYPE_CHECKING and inside functions count too."""
    paths = {}
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        parts = [part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__"]
        paths[("mnemolog", *parts[parts[0] == "agents" :])] = path
    graph = {
        module: {tuple(name if tuple(name) in paths else name[:-1]) for name in imports(path)} & paths.keys()
        for module, path in paths.items()
    }
    assert ("mnemolog", "actors", "requests", "owner") in graph["mnemolog", "actors", "requests", "base"]
    graphlib.TopologicalSorter(graph).prepare()  # raises an error that lists the cycle


def test_requests_see_only_the_owner_protocol():
    hidden = [["mnemolog", "actors", "engine", name] for name in ("engine", "partition", "scope_cache")]
    files = (ROOT / "actors" / "requests").rglob("*.py")
    assert [path.name for path in files for name in imports(path) if name[:4] in hidden] == []


FRONT_ENDS = [
    path
    for name in ("adapters", "compat", "cli", "inspection")
    for path in (ROOT / "agents" / name).rglob("*.py")
]
# What a front end may import from beneath `Memory`. None of it sends a request.
BENEATH = {
    # Functions of their arguments alone.
    "actors.engine.status.peak_process_bytes",
    "actors.requests.beliefs.Assertion",
    "actors.requests.episodes.Observation",
    "actors.requests.notes.listed",
    "actors.requests.notes.records",
    "client.prompt_packing",
    "client.settings",
    "operations.files",
    "operations.privacy.review",
    "operations.history.erasures.is_ledger",
    "operations.history.jsonl",
    "operations.proof.verifier",
    # For commands that read a store's files, or ask a cluster, without opening the store.
    "actors.engine.control_log.ControlLog",
    "actors.engine.status.store_status",
    "actors.runtimes.ray_start.ensure_ray",
    "actors.runtimes.ray_status",
    "actors.runtimes.ray_tasks.on_every_node",
    "operations.proof.certificates",
    "operations.proof.verify",
}


def test_front_ends_import_no_client_or_request():
    names = {
        ".".join(name[1:])
        for path in FRONT_ENDS
        for name in imports(path)
        if name[0] == "mnemolog" and name[1:2] in (["actors"], ["client"], ["operations"])
    }
    found = {name.rpartition(".")[0] if name.rpartition(".")[0] in BENEATH else name for name in names}
    assert found == BENEATH


def test_front_ends_use_no_private_member_of_a_handle(open_local):
    private = {name for name in dir(open_local()) if name.startswith("_") and not name.endswith("__")}
    assert "_client" in private
    server = (ROOT / "agents" / "server").rglob("*.py")  # its access control works on scopes' ids and tokens
    used = [
        (path.name, node.attr)
        for path in [*FRONT_ENDS, *(path for path in server if path.name != "access.py")]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in private and ast.unparse(node.value) != "self"
    ]
    assert used == []
