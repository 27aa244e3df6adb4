"""The YAML at the top of a note, as the fields and the metadata of its episodes."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest import columns, dates
from mnemolog.ingest.records import Conversation, Reading

_MAX_LINES = 2_000
_MAX_CHARS = 1 << 18  # with its aliases spelled out
_KEYWORDS = ("at", "speaker", "source", "session", "tags")
_PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]{0,200}\}\}|<%[^%\n]{0,200}%>"
)  # of Obsidian's templates, and Templater's
# To YAML these marks would open a mapping or end a value, so noncharacters stand in for them meanwhile.
_MARKS, _STAND_INS = "{}:\"'#,[]", "".join(map(chr, range(0xFDD0, 0xFDD9)))
_HIDE, _SHOW = str.maketrans(_MARKS, _STAND_INS), str.maketrans(_STAND_INS, _MARKS)
_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")


def read(reading: Reading) -> tuple[int, Conversation]:
    """How many lines it takes, and what it says. Values stay text, so that `no` and `1.10` are as written."""
    source = reading.source
    if next(iter(source.peek(1)), "").rstrip() != "---":
        return 0, Conversation()
    lines = source.peek(_MAX_LINES)
    end = next((at for at, line in enumerate(lines) if at and line.rstrip() in ("---", "...")), None)
    if end is None:
        if ":" in "".join(lines[1:2]):
            reading.warn(
                "front matter",
                1,
                f"no --- closes the front matter within {_MAX_LINES:,} lines; it is read as text",
            )
        return 0, Conversation()
    text = "".join(lines[1:end])
    try:
        root = yaml.compose(_PLACEHOLDER.sub(lambda found: found[0].translate(_HIDE), text), yaml.SafeLoader)
        if not isinstance(root, yaml.MappingNode):  # nothing, or prose between two rules
            return 0 if text.strip() else end + 1, Conversation()
        properties = _Values().of(root, 0)
    except (yaml.YAMLError, RecursionError) as error:
        if ":" not in text:
            return 0, Conversation()
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
        cause = f"the front matter is not valid YAML ({problem}); it gives no time, author or tags"
        reading.warn("front matter", 2 + (mark.line if mark else 0), cause)
        return end + 1, Conversation({}, {"front_matter": text.strip()})
    numbers = {str(key.value): key.start_mark.line + 2 for key, _ in root.value}
    return end + 1, _around(properties, numbers, reading)


class _Values:
    """Nodes as JSON's types. A few aliases can stand for a great deal, so what they unfold to is counted."""

    def __init__(self) -> None:
        self._room = _MAX_CHARS

    def of(self, node: yaml.Node, depth: int) -> Any:
        self._room -= 1 + len(node.value)
        if self._room < 0 or depth >= checks.MAX_JSON_DEPTH - 1:
            problem = f"it is past the limit of {_MAX_CHARS:,} characters or {checks.MAX_JSON_DEPTH} levels"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value.translate(_SHOW).strip()
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item, depth + 1) for item in node.value]
        pairs = {str(self.of(key, depth + 1)): self.of(value, depth + 1) for key, value in node.value}
        return {**pairs.pop("<<"), **pairs} if isinstance(pairs.get("<<"), dict) else pairs


def _around(properties: dict[str, Any], numbers: dict[str, int], reading: Reading) -> Conversation:
    hints = reading.hints
    metadata = {
        key: value for key, value in properties.items() if value and columns.folded(key) not in hints.drop
    }
    usable = [key for key in metadata if not columns.is_text(key, hints) and any(_words(metadata[key]))]
    layout, fields = columns.layout(usable, hints), dict[str, Any]()
    for keyword, key in layout.columns.items():
        if keyword not in _KEYWORDS:
            continue
        words = list(_words(metadata[key]))
        try:
            if keyword == "tags":
                is_text = isinstance(metadata[key], str)  # then commas part them, as in a table's cell
                fields[keyword] = words[0] if is_text else [word.removeprefix("#") or word for word in words]
            elif keyword != "at":
                fields[keyword] = checks.label(", ".join(words), key)
            elif words[0].lower() not in dates.ABSENT:
                dates.read(words[0], hints)
                fields[keyword] = words[0]
        except InvalidInputError as error:
            if keyword == "at":
                reading.bad(numbers.get(key, 1), error)
            else:
                reading.warn(key, numbers.get(key, 1), f"{error}; it goes into the metadata")
        else:
            del metadata[key]
    return Conversation(fields, metadata)


def _words(value: Any) -> Iterator[str]:
    """A property's values, with links as their names and without a template's placeholders."""
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif isinstance(value, dict):
        yield from _words(value.get("name"))
    elif value and not _PLACEHOLDER.search(value) and (words := _LINK.sub(r"\1", value).strip()):
        yield words
