"""Options from the environment and from a TOML file. What they can hold is read off `Config`'s fields."""

import contextlib
import difflib
import functools
import inspect
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from mnemolog.actors.config import Config
from mnemolog.eventlog.errors import InvalidInputError

PREFIX = "MNEMOLOG_"
FILE_VARIABLE = "MNEMOLOG_CONFIG"
_MAX_FILE_BYTES = 1_000_000
_TYPO_LIKENESS = 0.88  # other variables share the prefix, so only a near miss is refused
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "day": 86_400}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|min|h|d|day)(?:(?<=day)s)?")

ConfigSource = Config | str | os.PathLike[str]


class Setting(NamedTuple):
    name: str  # of a field, or `field.part` for one that is a table
    value: Any
    origin: str


def resolve(config: ConfigSource | None, keywords: Mapping[str, Any]) -> Config:
    """Keywords beat a `Config`, which beats the environment, which beats the file."""
    if isinstance(config, Config):
        keywords = {**{name: getattr(config, name) for name in config.model_fields_set}, **keywords}
        config = None
    elif not (isinstance(config, os.PathLike | None) or str(config).endswith(".toml")):
        raise InvalidInputError(
            f"config must be a Config or a .toml file, not {type(config).__name__}; pass the scope as scope="
        )
    return build(gather(config), keywords)


def gather(file: str | os.PathLike[str] | None, assignments: Iterable[str] = ()) -> list[Setting]:
    """Weakest first: the file, the environment, and NAME=VALUE texts from a command line."""
    file = (os.environ.get(FILE_VARIABLE) or None) if file is None else file
    found = [*(() if file is None else _from_file(Path(file))), *_from_environment()]
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            start = re.split(r"[^\w.-]", assignment)[0]  # the rest may be a secret
            raise InvalidInputError(f"--set takes NAME=VALUE, but no '=' follows {start!r:.60}")
        found.append(Setting(name.strip().replace("-", "_"), text, "--set"))
    return found


def build(settings: Iterable[Setting], keywords: Mapping[str, Any]) -> Config:
    values: dict[str, Any] = {}
    tables: dict[str, dict[str, Setting]] = {}
    for setting in (part for whole in settings for part in _in_parts(whole)):
        name, _, part = setting.name.partition(".")
        if name in keywords:
            continue
        if part and name in Config.model_fields:
            tables.setdefault(name, {})[part] = setting
        else:
            tables.pop(name, None)
            with _blaming(setting.origin):
                values[name] = _checked(name, setting.value)
    for name, parts in tables.items():
        with _blaming(" and ".join(dict.fromkeys(setting.origin for setting in parts.values()))):
            values[name] = _table(name, {part: setting.value for part, setting in parts.items()})
    return Config(**values, **keywords)


def _in_parts(setting: Setting) -> list[Setting]:
    """A table's entries one by one, so that each can come from another place. As text it is TOML or JSON."""
    name, table, origin = setting
    if "." in name:
        return [setting]
    if isinstance(table, str) and table.lstrip().startswith("{"):
        with _blaming(origin):
            table = _parsed_table(name, table)
    if not (isinstance(table, dict) and table):
        return [Setting(name, table, origin)]
    return [Setting(f"{name}.{part}", value, origin) for part, value in table.items()]


def _parsed_table(name: str, text: str) -> Any:
    for parse in json.loads, lambda text: tomllib.loads(f"table = {text}")["table"]:
        with contextlib.suppress(ValueError, RecursionError):
            return parse(text)
    raise InvalidInputError(f"{name} is not a valid TOML or JSON table")  # not quoted: it may hold a secret


@contextlib.contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{origin}: {error}") from None


def _from_file(path: Path) -> Iterator[Setting]:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {_MAX_FILE_BYTES:,} bytes")
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        document = tomllib.loads(text)
    except OSError as error:
        raise InvalidInputError(f"cannot read the config file {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"the config file {path} is not valid TOML: {error}") from None
    if path.name == "pyproject.toml":
        for table in "tool", "mnemolog":
            if not isinstance(document := document.get(table, {}), dict):
                raise InvalidInputError(f"{path}: the options go in a table named [tool.mnemolog]")
    for key, value in document.items():
        name = key.replace("-", "_")
        if isinstance(value, str) and value.lower() != "none" and _is_path(name, value):
            value = str(path.expanduser().absolute().parent / os.path.expanduser(value))
        yield Setting(name, value, str(path))


def _is_path(name: str, text: str) -> bool:
    return text.startswith(("./", "../", "~/")) or (name in Config.model_fields and Path in _types(name))


def _from_environment() -> Iterator[Setting]:
    for variable, text in sorted(os.environ.items()):
        if not variable.startswith(PREFIX) or variable == FILE_VARIABLE or not text:
            continue
        names, word = _variable_names(), variable.removeprefix(PREFIX).lower()
        if word in names:
            yield Setting(names[word], text, variable)
        elif close := difflib.get_close_matches(word, names, 1, _TYPO_LIKENESS):
            raise InvalidInputError(f"unknown variable {variable}; did you mean {PREFIX}{close[0].upper()}?")


@functools.cache
def _variable_names() -> dict[str, str]:
    parts = {f"{name}_{part}": f"{name}.{part}" for name in Config.model_fields for part in _parts(name)}
    return {**parts, **{name: name for name in Config.model_fields}}


def _types(name: str) -> tuple[Any, ...]:
    annotation = Config.model_fields[name].annotation
    return annotation, *get_args(annotation)


def _class_of(name: str) -> Any:
    """The class of an option that is an object, such as `llm`. A table gives its constructor's keywords."""
    own = (kind for kind in _types(name) if inspect.isclass(kind) and kind.__module__.startswith("mnemolog"))
    return next((kind for kind in own if not issubclass(kind, str)), None)


def _parts(name: str) -> Mapping[str, inspect.Parameter]:
    return {} if (kind := _class_of(name)) is None else inspect.signature(kind).parameters


def _table(name: str, values: dict[str, Any]) -> Any:
    if not (parts := _parts(name)):
        return _checked(name, values)
    if unknown := values.keys() - parts.keys():
        raise InvalidInputError(f"unknown option {name}.{min(unknown)}; {name} has {', '.join(parts)}")
    for part, parameter in parts.items():
        if part not in values and parameter.default is parameter.empty:
            raise InvalidInputError(f"{name}.{part} is missing")
        if isinstance(text := values.get(part), str):
            kind = str(parameter.annotation)
            if "Mapping" in kind:
                values[part] = _parsed_table(f"{name}.{part}", text)
            elif "Sequence" in kind:
                values[part] = _words(text)
            elif not re.search(r"\bstr\b", kind):
                values[part] = _scalar(text)
    return _class_of(name)(**values)


def _checked(name: str, value: Any) -> Any:
    """The first reading of the value that the field accepts."""
    readings = [value]
    if name in Config.model_fields:
        field = Config.model_fields[name]
        annotation: Any = Annotated[field.annotation, *field.metadata, None]
        adapter = TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
        if isinstance(value, str):
            readings = _readings(value.strip(), is_free=field.annotation is Any)
        elif isinstance(value, dict):
            readings.append(
                {key: _scalar(one) if isinstance(one, str) else one for key, one in value.items()}
            )
        for reading in readings:
            with contextlib.suppress(ValidationError):
                adapter.validate_python(reading)
                return reading
    Config(**{name: _scalar(value) if isinstance(value, str) else value})  # for its message
    return value


def _readings(text: str, is_free: bool) -> list[Any]:
    nothing = [None] if text.lower() == "none" else []
    if is_free:
        return [*nothing, text]
    lengths = [] if (length := duration(text)) is None else [length]
    flags = [text == "1"] if text in ("0", "1") else []
    return [*nothing, *lengths, _scalar(text), *flags, text, _words(text)]


def duration(text: str) -> timedelta | None:
    """The length that text such as "90d" or "1.5 h" gives, if it is one."""
    found = _DURATION.fullmatch(text)
    return found and timedelta(seconds=float(found[1]) * _UNIT_SECONDS[found[2]])


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _scalar(text: str) -> Any:
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return _FLAGS.get(text.lower(), text)
