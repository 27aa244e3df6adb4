"""The public surface as plain data, and the changes to it that would break a user's program.

At a release, record it with `python tests/support/public_surface.py > tests/fixtures/public-surface.jsonl`.
"""

import asyncio
import dataclasses
import dis
import enum
import importlib
import inspect
import json
import re
import tempfile
from pathlib import Path

import pydantic
import typer

from mnemolog import Memory
from mnemolog.cli import app

MODULES = [
    "mnemolog",
    "mnemolog.adapters.langgraph",
    "mnemolog.compat.cogdb",
    "mnemolog.compat.cogdb.models",
    "mnemolog.compat.cogdb.schema",
    "mnemolog.compat.cogdb.schema.migration",
    "mnemolog.compat.cogdb.schema.registry",
    "mnemolog.compat.cogdb.utils.config",
    "mnemolog.compat.engramia",
    "mnemolog.compat.haystack",
    "mnemolog.compat.memorylayer",
]
_PROTOCOL_METHODS = {
    f"__{name}__"
    for name in (
        *("enter", "exit", "aenter", "aexit", "await", "call", "iter", "len", "getitem", "contains"),
        *("bool", "bytes", "xor", "reduce"),
    )
}


def module_surface(name):
    """Each public name of a module, and each public member of its classes."""
    module, surface = importlib.import_module(name), {}
    own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == name]
    for key in getattr(module, "__all__", None) or filter(_is_public, own):
        surface |= describe(f"{name}.{key}", getattr(module, key))
    return surface


def describe(name, value):
    if not inspect.isclass(value):
        return {name: _function(value) if inspect.isroutine(value) else {}}
    surface = {name: {"bases": [base.__name__ for base in value.__mro__[1:] if _is_public_base(base)]}}
    if issubclass(value, enum.Enum):
        surface |= {f"{name}.{key}": {"value": repr(one.value)} for key, one in value.__members__.items()}
    elif inspect.isfunction(value.__init__) or inspect.isfunction(value.__new__):
        surface[name] |= _constructor(value)
    if hasattr(value, "_fields"):
        surface[name]["tuple"] = list(value._fields)
    for key in filter(_is_public, _member_names(value)):
        member = inspect.getattr_static(value, key, None)
        if isinstance(member, classmethod | staticmethod):
            entry = {**_function(getattr(value, key)), "on_class": True}
        else:
            entry = _function(member, skip=1) if inspect.isfunction(member) else {}
        surface.setdefault(f"{name}.{key}", entry)
    return surface


def command_surface():
    """Each command with its arguments, and each spelling of each flag."""
    program, surface = typer.main.get_command(app._application(None)), {}
    for name, command in [
        ("mnemolog", program),
        *((f"mnemolog {k}", v) for k, v in program.commands.items()),
    ]:
        parameters = []
        for one in command.params:
            default = {} if one.required else {"default": _plain(one.default)}
            if one.param_type_name == "argument":
                kind = "positional" if one.nargs == 1 else "many"
                parameters.append({"name": f"argument {len(parameters)}", "kind": kind, **default})
        for one in command.params:
            for flag in [*one.opts, *one.secondary_opts] if one.param_type_name == "option" else ():
                default = {} if one.required else {"default": _plain(one.default)}
                parameters.append({"name": flag, "kind": "keyword", **default})
                surface[f"{name} {flag}"] = {"switch": one.is_flag}
                surface[f"{name} {flag}"] |= {"repeats": True} if one.multiple else {}
        surface[name] = {"parameters": parameters}
    return surface


def tool_surface():
    """Each MCP tool, with its arguments and the fields of its reply."""
    from mnemolog.adapters.mcp.server import Server

    with tempfile.TemporaryDirectory() as folder, Memory.open(folder, encoder="lexical") as db:
        tools = asyncio.run(Server(db, media_folders=[Path(folder)]).list_tools())
    surface = {}
    for tool in tools:
        schema, parameters = tool.input_schema, []
        for name, one in schema["properties"].items():
            default = {} if name in schema.get("required", ()) else {"default": repr(one.get("default"))}
            parameters.append({"name": name, "kind": "keyword", **default})
            surface[f"tool {tool.name} {name}"] = {"choices": _accepted(one, schema)}
        surface[f"tool {tool.name}"] = {
            "parameters": parameters,
            "reply": [*tool.output_schema["properties"]],
        }
    return surface


PARTS = {
    **{name: lambda name=name: module_surface(name) for name in MODULES},
    "commands": command_surface,
    "tools": tool_surface,
}


def breaks(recorded, current):
    """A line for each thing that was removed, or changed so that a use of it no longer means the same."""
    for name, entry in recorded.items():
        if name not in current:
            yield f"{name} is gone"
            continue
        for aspect, old in entry.items():
            new = current[name].get(aspect)
            if aspect == "parameters" and new is not None:
                yield from (f"{name}: {line}" for line in _parameter_breaks(old, new))
            elif aspect in ("bases", "choices", "reply"):
                yield from (
                    f"{name}: {one} is gone from its {aspect}" for one in old if one not in (new or ())
                )
            elif old != new:
                yield f"{name}: {aspect} was {old}, and is {new}"


def _parameter_breaks(old, new):
    by_name = {one["name"]: one for one in new}
    for place, one in enumerate(old):
        name, now = one["name"], by_name.get(one["name"])
        if now is None:
            yield f"{name} is gone"
        elif one["kind"] != "keyword" and name != "**" and new.index(now) != place:
            yield f"{name} has moved"
        elif now["kind"] not in (one["kind"], "either"):
            yield f"{name} is now {now['kind']} only"
        elif "default" in one and now.get("default") != one["default"]:
            yield f"the default of {name} was {one['default']}, and is {now.get('default', 'gone')}"
    for name in by_name.keys() - {one["name"] for one in old} - {"*", "**"}:
        if "default" not in by_name[name]:
            yield f"{name} is new, and has no default"


def _function(function, skip=0):
    parameters = []
    for one in [*inspect.signature(function).parameters.values()][skip:]:
        name, kind = {
            one.POSITIONAL_ONLY: (one.name, "positional"),
            one.POSITIONAL_OR_KEYWORD: (one.name, "either"),
            one.VAR_POSITIONAL: ("*", "many"),
            one.KEYWORD_ONLY: (one.name, "keyword"),
            one.VAR_KEYWORD: ("**", "many"),
        }[one.kind]
        default = {} if one.default is one.empty else {"default": _plain(one.default)}
        parameters.append({"name": name, "kind": kind, **default})
    return {"parameters": parameters, "awaited": inspect.iscoroutinefunction(function)}


def _constructor(kind):
    return {} if getattr(kind, "_is_protocol", False) else {"parameters": _function(kind)["parameters"]}


def _member_names(kind):
    """What the project's own classes define, declare or set in `__init__`, and not a library's."""
    names = set()
    for base in kind.__mro__:
        if base.__module__.startswith("mnemolog") or base is kind:
            names |= {*vars(base), *inspect.get_annotations(base)}
            if inspect.isfunction(init := vars(base).get("__init__")):
                names |= {step.argval for step in dis.get_instructions(init) if step.opname == "STORE_ATTR"}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    if issubclass(kind, pydantic.BaseModel):
        names = {name for name in names if not hasattr(pydantic.BaseModel, name)}
    return sorted(names)


def _is_public(name):
    return not name.startswith("_") or name in _PROTOCOL_METHODS


def _is_public_base(base):
    """One that a program may catch, or test for."""
    return base is not object and (base.__module__ == "builtins" or issubclass(base, BaseException))


def _plain(default):
    """As text that is the same in every process, and wherever its class is defined."""
    if isinstance(default, set | frozenset):
        return repr(sorted(default))
    return re.sub(r"<[\w.<> ]+ at 0x\w+>", "<object>", repr(default))


def _accepted(schema, root):
    """The JSON types, or else the values, that a tool's argument takes."""
    if "$ref" in schema:
        return _accepted(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return [choice for one in schema["anyOf"] for choice in _accepted(one, root)]
    return [*map(repr, schema.get("enum", ()))] or [schema.get("type", "any")]


if __name__ == "__main__":
    for part, surface in PARTS.items():
        for name, entry in sorted(surface().items()):
            print(json.dumps([part, name, entry], separators=(",", ":")))
