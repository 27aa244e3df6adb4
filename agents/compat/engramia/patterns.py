"""A success pattern as an episode: its text is the task, its importance a tenth of the success score."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mnemolog import Episode, InvalidInputError, Outcome
from mnemolog.compat.engramia.types import Pattern
from mnemolog.eventlog import checks, times
from mnemolog.projections.scope import Scope

SOURCE = "engramia"
PATTERN = "engramia:pattern"  # the tag of every pattern
RUN = "engramia:run"  # and of those that `learn` stored, as against `import_data`
KEY, SKILL = "key:", "skill:"  # how other tags start
TOP_SCORE = 10
_MAX_TASK_CHARS, _MAX_CODE_CHARS, _MAX_OUTPUT_CHARS = 10_000, 500_000, 450_000
_EXPORT_VERSION = 1


def task(value: object) -> str:
    return checks.text(value, "task", _MAX_TASK_CHARS)


def code(value: object) -> str:
    return checks.text(value, "code", _MAX_CODE_CHARS)


def output(value: object) -> str | None:
    return None if value is None else checks.string(value, "output", _MAX_OUTPUT_CHARS)


def score(value: object, name: str = "eval_score") -> float:
    return checks.number(value, name, 0, TOP_SCORE)


def on_scale(fraction: float) -> float:
    return round(fraction * TOP_SCORE, 12)


def skill_tags(skills: object, name: str) -> list[str]:
    return [SKILL + checks.label(skill, "a skill").strip().lower() for skill in checks.items(skills, name)]


def tagged(tags: Iterable[str], start: str) -> list[str]:
    return [tag.removeprefix(start) for tag in tags if tag.startswith(start)]


def key_of(episode: Episode) -> str:
    return next(iter(tagged(episode.tags, KEY)), "")


def pattern_of(episode: Episode) -> Pattern:
    metadata = episode.provenance.metadata
    return Pattern(
        task=episode.text,
        design=metadata.get("design", {}),
        success_score=on_scale(episode.importance),
        reuse_count=metadata.get("reuse_count", 0) + episode.uses,
        timestamp=episode.t_valid_start.timestamp(),
    )


def observation(key: str, pattern: Pattern, tags: list[str], **figures: float | None) -> dict[str, Any]:
    """`observe`'s keywords. `figures` are `eval_score`, the first one, and `aged_at`."""
    more = {name: value for name, value in figures.items() if value is not None}
    more |= {"reuse_count": pattern.reuse_count} if pattern.reuse_count else {}
    return {
        "text": pattern.task,
        "source": SOURCE,
        "at": datetime.fromtimestamp(pattern.timestamp, UTC),
        "importance": pattern.success_score / TOP_SCORE,
        "tags": [PATTERN, KEY + key, *tags],
        "metadata": {"design": pattern.design, **more},
        "triples": [],  # a task states no fact
    }


def outcomes(scope: Scope, now: int) -> list[Outcome]:
    """Of patterns and of evaluated code, oldest first. The scope may hold other episodes too."""
    return scope.notes.outcomes(scope.episodes.labelled("source", SOURCE).tolist())


def exported(episode: Episode, rated: list[Outcome]) -> dict[str, Any]:
    metadata = episode.provenance.metadata
    return {
        "version": _EXPORT_VERSION,
        "key": key_of(episode),
        "data": asdict(pattern_of(episode)),
        "skills": tagged(episode.tags, SKILL),
        "eval_score": metadata.get("eval_score"),
        "aged_at": metadata.get("aged_at"),
        "evals": [{"score": on_scale(o.score), "feedback": o.note, "metadata": o.metadata} for o in rated],
    }


class Imported(NamedTuple):
    key: str
    observation: dict[str, Any]
    outcomes: list[tuple[float, str | None, dict[str, Any] | None]]  # `record_outcome`'s arguments


def imported(record: object, now: float) -> Imported:
    """Only `key` is needed, and in `data`, `task`, `design` and `success_score`."""
    fields = _fields(
        record, "a record", ["key", "data"], ["version", "skills", "eval_score", "aged_at", "evals"]
    )
    if fields.get("version", _EXPORT_VERSION) != _EXPORT_VERSION:
        raise InvalidInputError(f"its version must be {_EXPORT_VERSION}")
    data = _fields(fields["data"], "data", ["task", "design", "success_score"], ["reuse_count", "timestamp"])
    pattern = Pattern(
        task=task(data["task"]),
        design=checks.json_object(data["design"], "design") or {},
        success_score=score(data["success_score"], "success_score"),
        reuse_count=checks.identifier(data.get("reuse_count", 0), "reuse_count"),
        timestamp=_seconds(data.get("timestamp", now), "timestamp"),
    )
    first, aged_at, key = fields.get("eval_score"), fields.get("aged_at"), checks.label(fields["key"], "key")
    stored = observation(
        key,
        pattern,
        skill_tags(fields.get("skills", []), "skills"),
        eval_score=None if first is None else score(first),
        aged_at=None if aged_at is None else _seconds(aged_at, "aged_at"),
    )
    evals = [
        _fields(one, "an eval", ["score"], ["feedback", "metadata"])
        for one in checks.items(fields.get("evals", []), "evals")
    ]
    rated = [
        (
            score(one["score"]) / TOP_SCORE,
            note(one.get("feedback")),
            checks.json_object(one.get("metadata"), "metadata"),
        )
        for one in evals
    ]
    return Imported(key, stored, rated)


def note(feedback: object) -> str | None:
    return (
        None
        if feedback is None
        else checks.string(feedback, "feedback", checks.MAX_TEXT_CHARS).strip() or None
    )


def _seconds(value: object, name: str) -> float:
    return checks.number(value, name, 0, times.LATEST // 10**6)


def _fields(value: object, name: str, needed: list[str], optional: list[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{name} must be a dict, not {type(value).__name__}")
    if missing := [key for key in needed if key not in value]:
        raise InvalidInputError(f"{name} lacks {missing[0]!r}")
    if unknown := [key for key in value if key not in needed + optional]:
        raise InvalidInputError(f"{name} has the unknown field {unknown[0]!r:.60}")
    return value
