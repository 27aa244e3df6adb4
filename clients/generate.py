"""Write the clients' types and calls from the server's OpenAPI schema. `make clients` runs this."""

import inspect
import json
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruff.__main__ import find_ruff_bin

from mnemolog import Memory
from mnemolog.api.privacy import Privacy
from mnemolog.server import openapi

ROOT = Path(__file__).parent.parent
NOTICE = "Written by `make clients` from the server's OpenAPI schema. Do not edit."
Schema = dict[str, Any]


class Call(NamedTuple):
    name: str
    description: str
    body: str
    result: str
    changes: bool


class Api:
    def __init__(self, document: Schema) -> None:
        self.schemas: dict[str, Schema] = document["components"]["schemas"]
        self.calls: list[Call] = []
        for route in sorted((path["post"] for path in document["paths"].values()), key=_operation_id):
            body, result = next(_named(route["requestBody"])), next(_named(route["responses"]["200"]))
            self.calls.append(
                Call(route["operationId"], route["description"], body, result, route["x-changes"])
            )

    def fields(self, name: str) -> dict[str, Schema]:
        return self.schemas[name].get("properties", {})

    def required(self, name: str) -> list[str]:
        return self.schemas[name].get("required", [])

    def reached_from(self, names: set[str]) -> set[str]:
        found = names | {one for name in names for one in _named(self.schemas[name])}
        return names if found == names else self.reached_from(found)

    def retry(self, call: Call) -> str:
        """When a call may be sent again after its reply was lost."""
        return (
            "with_key"
            if "idempotency_key" in self.fields(call.body)
            else "never"
            if call.changes
            else "always"
        )

    def is_page(self, name: str) -> bool:
        return "next_offset" in self.fields(name)


def _operation_id(route: Schema) -> str:
    return route["operationId"]


def _named(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and "$ref" in part:
        yield part["$ref"].rpartition("/")[2]
    elif isinstance(part, dict | list):
        for one in part.values() if isinstance(part, dict) else part:
            yield from _named(one)


# TypeScript


def _ts_type(schema: Schema) -> str:
    match schema:
        case {"$ref": _}:
            return next(_named(schema))
        case {"anyOf": choices}:
            return " | ".join(dict.fromkeys(map(_ts_type, choices)))
        case {"const": value}:
            return json.dumps(value)
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"prefixItems": parts}:
            return f"[{', '.join(map(_ts_type, parts))}]"
        case {"type": "array", "items": item}:
            return f"Array<{_ts_type(item)}>"
        case {"type": "object"}:
            values = schema.get("additionalProperties")
            return f"Record<string, {_ts_type(values) if isinstance(values, dict) else 'unknown'}>"
        case {"type": kind}:
            return {"integer": "number"}.get(kind, kind)
    return "unknown"


def _ts_comment(text: str | None, indent: str = "") -> str:
    words = " ".join((text or "").split()).replace("*/", "*\\/")
    return f"{indent}/** {words} */\n" if words else ""


def typescript(api: Api) -> str:
    parts = [f"// {NOTICE}"]
    for name, schema in api.schemas.items():
        lines = "".join(
            _ts_comment(field.get("description"), "  ")
            + f"  {key}{'?' * (key not in api.required(name))}: {_ts_type(field)};\n"
            for key, field in api.fields(name).items()
        )
        plain = "Record<string, never>" if "properties" in schema else _ts_type(schema)
        declared = f"interface {name} {{\n{lines}}}" if lines else f"type {name} = {plain};"
        parts.append(f"{_ts_comment(schema.get('description'))}export {declared}")
    calls = [call for call in api.calls if call.name != "ingest"]
    methods = "".join(
        _ts_comment(call.description, "  ")
        + f"  {_camel(call.name)}(args{'?' * (not api.required(call.body))}: {call.body}, "
        + f"options?: CallOptions): Promise<{call.result}>;\n"
        for call in calls
    )
    routes = "".join(
        f'  {_camel(call.name)}: {{ path: "{call.name}", retry: "{api.retry(call)}", '
        f"scoped: {json.dumps('scope' in api.fields(call.body))} }},\n"
        for call in api.calls
    )
    parts += [
        "export interface CallOptions {\n  signal?: AbortSignal;\n}",
        f"export interface Calls {{\n{methods}}}",
        f"export const ROUTES = {{\n{routes}}} as const;",
    ]
    return "\n\n".join(parts) + "\n"


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


# Python

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_BY_HAND = {"ingest", "observe_many", "observe_batch", "recall_batch"}  # in `RemoteMemory`
_FAMILIES = {"": Memory, "privacy": Privacy, "keys": None}  # `privacy_find` is `db.privacy.find`
_RENAMED = {"cue": "query"}  # to what `Memory` calls it
_UNWRAPPED = {"Created": "id", "Observed": "ids", "Episodes": "items"}  # `Memory` returns just this field
# These also take objects, which the client turns into JSON.
_WIDENED = {"max_age": "timedelta | str", "at": "TimeLike", "messages": "Sequence[Any]", "target": "Target"}


def _py_type(api: Api, schema: Schema, given: bool = False, module: str = "") -> str:
    """`given` is for an argument, which takes more than a result holds."""

    def of(part: Schema) -> str:
        return _py_type(api, part, given, module)

    match schema:
        case {"$ref": _}:
            name = next(_named(schema))
            is_body = api.schemas[name].get("additionalProperties") is False
            return "Mapping[str, Any]" if is_body else module + name
        case {"anyOf": choices}:
            return " | ".join(dict.fromkeys(map(of, choices)))
        case {"const": value}:
            return f"Literal[{value!r}]"
        case {"enum": values}:
            return f"Literal{values!r}"
        case {"prefixItems": parts}:
            return f"tuple[{', '.join(map(of, parts))}]"
        case {"type": "array", "items": item}:
            return f"{'Sequence' if given else 'list'}[{of(item)}]"
        case {"type": "object"}:
            values = schema.get("additionalProperties")
            return (
                f"{'Mapping' if given else 'dict'}[str, {of(values) if isinstance(values, dict) else 'Any'}]"
            )
        case {"format": "date-time"}:
            return "datetime"
        case {"examples": _, "type": "string"}:
            return "TimeLike"
        case {"type": kind}:
            return _SCALARS[kind]
    return "Any"


def _docstring(text: str, indent: int) -> str:
    paragraphs = (textwrap.fill(" ".join(one.split()), 104 - indent) for one in text.split("\n\n"))
    body = "\n\n".join(paragraphs).replace("\\", "\\\\")
    return textwrap.indent(f'"""{body}' + "\n" * ("\n" in body or body.endswith('"')) + '"""', " " * indent)


def python_records(api: Api) -> str:
    parts = [
        f'"""What a server returns.\n\n{NOTICE}\n"""',
        "from __future__ import annotations",
        "from dataclasses import dataclass\nfrom datetime import datetime\nfrom typing import Any, Literal",
    ]
    for name in sorted(api.reached_from({call.result for call in api.calls})):
        if "properties" not in (schema := api.schemas[name]):
            parts.append(f"{name} = {_py_type(api, schema)}")
            continue
        description = schema.get("description", "")
        described = (
            "" if description.startswith(f"{name}(") or not description else _docstring(description, 4)
        )
        lines = "".join(f"    {key}: {_py_type(api, field)}\n" for key, field in api.fields(name).items())
        if {"text", "token_budget"} <= api.fields(name).keys():  # a block for a prompt
            lines += "\n    def __str__(self) -> str:\n        return self.text\n"
        parts.append(f"@dataclass(frozen=True, slots=True)\nclass {name}:\n{described}\n\n{lines}")
    return "\n\n".join(parts)


def _method(api: Api, call: Call, name: str, local: Any) -> str:
    """Arguments are in the order of the library's method, `local`, and the result has the shape of its."""
    fields = {key: field for key, field in api.fields(call.body).items() if key != "scope"}
    required, keys = api.required(call.body), {_RENAMED.get(key, key): key for key in fields}
    signature = inspect.signature(local) if callable(local) else inspect.Signature()
    theirs = [one.name for one in signature.parameters.values() if one.kind is one.POSITIONAL_OR_KEYWORD]
    positional = sorted(
        dict.fromkeys([*(keys[one] for one in theirs if one in keys), *required]),
        key=lambda k: k not in required,
    )

    def parameter(key: str) -> str:
        kind = _WIDENED.get(key) or _py_type(api, fields[key], True, "records.")
        optional = f"{kind.removesuffix(' | None')} | None = None"
        return f"{_RENAMED.get(key, key)}: {kind if key in required else optional}"

    keywords = [parameter(key) for key in fields if key not in positional]
    parameters = ["self", *map(parameter, positional), *["*"] * bool(keywords), *keywords]
    values = ", ".join(f'"{key}": {_RENAMED.get(key, key)}' for key in fields)
    arguments, result = f'"{call.name}", {{{values}}}, records.{call.result}', f"records.{call.result}"
    if api.is_page(call.result):
        result, statement = _field_type(api, call.result, "items"), f"return self._list({arguments})"
    elif field := _UNWRAPPED.get(call.result):
        result, statement = _field_type(api, call.result, field), f"return self._call({arguments}).{field}"
    elif call.result == "Done":
        result, statement = "None", f"self._call({arguments})"
    elif name.startswith("get_") and required == ["id"]:
        result, statement = f"{result} | None", f"return self._find({arguments})"
    else:
        statement = f"return self._call({arguments})"
    head = f"    def {name}({', '.join(parameters)}) -> {result}:"
    return f"{head}\n{_docstring(call.description, 8)}\n        {statement}\n"


def _field_type(api: Api, name: str, field: str) -> str:
    return _py_type(api, api.fields(name)[field], module="records.")


def python_calls(api: Api) -> str:
    classes, awaited = [], []
    for family, library in _FAMILIES.items():
        calls = {
            call.name.removeprefix(f"{family}_"): call
            for call in api.calls
            if family == (start if (start := call.name.partition("_")[0]) in _FAMILIES else "")
            and call.name not in _BY_HAND
        }
        title = f"{family.title()}Calls"
        methods = (_method(api, call, name, getattr(library, name, None)) for name, call in calls.items())
        # A method called `list` hides the builtin from its class's annotations.
        source = "\n".join(methods).replace("list[", "builtins.list[" if "list" in calls else "list[")
        classes.append(f"class {title}(Handle):\n{source}")
        lines = "".join(f"    {name} = awaited({title}.{name})\n" for name in calls)
        awaited.append(f"class Async{title}(AsyncHandle[{title}]):\n{lines}")
    return "\n\n".join(
        [
            f'"""A method for each of the server\'s operations.\n\n{NOTICE}\n"""',
            "from __future__ import annotations",
            "import builtins\nfrom collections.abc import Mapping, Sequence\n"
            "from datetime import timedelta\nfrom typing import Any, Literal",
            "from mnemolog.eventlog.times import TimeLike\nfrom mnemolog.remote import records\n"
            "from mnemolog.remote.handle import AsyncHandle, Handle, Target, awaited",
            *classes,
            *awaited,
        ]
    )


def python_routes(api: Api) -> str:
    lines = "".join(
        f'    "{call.name}": Route("{api.retry(call)}", {"scope" in api.fields(call.body)}),\n'
        for call in api.calls
    )
    return f'''"""How each operation is sent.\n\n{NOTICE}\n"""

from typing import Literal, NamedTuple

class Route(NamedTuple):
    retry: Literal["always", "with_key", "never"]  # whether it may be sent again after its reply was lost
    scoped: bool

ROUTES = {{\n{lines}}}
'''


def _formatted(source: str) -> str:
    command = [find_ruff_bin(), "format", "--config", ROOT / "pyproject.toml", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def files() -> dict[Path, str]:
    api = Api(openapi.document())
    return {
        ROOT / "clients/typescript/src/schema.ts": typescript(api),
        ROOT / "agents/remote/records.py": _formatted(python_records(api)),
        ROOT / "agents/remote/calls.py": _formatted(python_calls(api)),
        ROOT / "agents/remote/routes.py": _formatted(python_routes(api)),
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
