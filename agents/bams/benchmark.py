"""Scoring memory systems on a data set."""

import contextlib
import dataclasses
import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from mnemolog.api.runner import Awaiter
from mnemolog.bams import page, systems
from mnemolog.bams.systems import AgentMemorySystem
from mnemolog.client import settings
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import BamsError, InvalidInputError
from mnemolog.operations import files
from mnemolog.workers.bams import datasets, scoring
from mnemolog.workers.bams.records import BamsConfig, BamsReport, BamsScore, Folder
from mnemolog.workers.bams.scoring import Target
from mnemolog.workers.encoding import encoders

System = AgentMemorySystem | str  # or the name of a built-in one
_OWN = ("mnemolog", "mnemolog-state")


class BamsBenchmark:
    """Runs in the caller's process. `memory` and the keywords configure the built-in systems' `Memory`."""

    def __init__(
        self, config: BamsConfig | Folder, memory: settings.ConfigSource | None = None, **options: Any
    ) -> None:
        self.config = config if isinstance(config, BamsConfig) else BamsConfig(config)
        resolved = settings.resolve(memory, options)
        chosen = encoders.of_store(None) if resolved.encoder is None else encoders.choose(resolved.encoder)
        self._encoder, self._built_in = chosen.name, systems.built_in(resolved, self.config.seed)
        self._targets = {movie.name: Target(movie, self.config) for movie in datasets.load(self.config)}
        if (path := self.config.output_path) is not None and not checks.path_of(
            path, "the report"
        ).parent.is_dir():
            raise InvalidInputError(
                f"there is no folder for the report {path}"
            )  # not after an hour's scoring

    @property
    def movies(self) -> list[str]:
        """The names of the data set's movies."""
        return list(self._targets)

    def run_single_movie(self, movie: str, system: System) -> BamsScore:
        """Score one system on one movie."""
        if movie not in self.movies:
            raise BamsError(f"there is no movie {movie!r:.60}; the data set has {', '.join(self.movies)}")
        return self._score(self._system(system), [self._targets[movie]])

    def compute_baselines(self) -> dict[str, BamsScore]:
        """`raw`, `random`, `drift` and, if every movie has text, `wordcount`."""
        names = (name for name in self._applicable() if name not in _OWN)
        return {name: self._score(self._built_in[name], list(self._targets.values())) for name in names}

    def run_full_suite(
        self, systems: Iterable[System] | None = None, on_system: Callable[[str], object] | None = None
    ) -> BamsReport:
        """Score these systems, or all the built-in ones, and write the report to any `output_path`.

        `on_system` is given each one's name as its turn begins.
        """
        chosen = [
            self._system(one)
            for one in checks.items(self._applicable() if systems is None else systems, "systems")
        ]
        if not chosen or len({_name(system) for system in chosen}) < len(chosen):
            raise InvalidInputError("give at least one system, and none twice under one name")
        scores = {}
        for system in chosen:
            if on_system is not None:
                on_system(_name(system))
            scores[_name(system)] = self._score(system, list(self._targets.values()))
        report = BamsReport(metadata.version("mnemolog"), datetime.now(UTC), scores, self._reproduction())
        if self.config.output_path is not None:
            path = checks.path_of(self.config.output_path, "the report")
            as_json = json.dumps(dataclasses.asdict(report), indent=2, default=datetime.isoformat) + "\n"
            with files.writing(path, files.PUBLIC) as file:
                file.write(
                    (page.render(report) if path.suffix == ".html" else as_json).encode(errors="replace")
                )
        return report

    def _applicable(self) -> list[str]:
        counts = (systems.WordCount().replay_stimulus(target.stream) for target in self._targets.values())
        countable = all(len(set(own)) > 1 for own in counts)
        return [name for name in self._built_in if countable or name != systems.WordCount.name]

    def _system(self, system: System) -> AgentMemorySystem:
        if isinstance(system, str):
            if system not in self._built_in:
                raise InvalidInputError(f"unknown system {system!r:.60}; use {', '.join(self._built_in)}")
            return self._built_in[system]
        if not isinstance(system, AgentMemorySystem):
            raise InvalidInputError(
                f"a system needs `name` and `replay_stimulus(stream)`, which a {type(system).__name__} lacks"
            )
        return system

    def _score(self, system: AgentMemorySystem, targets: Sequence[Target]) -> BamsScore:
        return score(system, targets, self.config, datetime.now(UTC))

    def _reproduction(self) -> dict[str, Any]:
        config = self.config
        movies = {
            name: {
                "windows": len(target.stream),
                "pairs": target.pairs,
                "tr": target.movie.tr,
                "lag_seconds": target.movie.lag,
                "modalities": target.movie.stimulus.modalities,
                "parcels": {network.value: len(own) for network, own in target.movie.parcels.items()},
                "sha256": target.movie.digest,
            }
            for name, target in self._targets.items()
        }
        timing = {
            "window_seconds": float(config.window_seconds),
            "min_gap_seconds": float(config.min_gap_seconds),
        }
        return {"encoder": self._encoder, **timing, "seed": int(config.seed), "movies": movies}


def score(
    system: AgentMemorySystem, targets: Sequence[Target], config: BamsConfig, now: datetime
) -> BamsScore:
    correlations = []
    with contextlib.closing(Awaiter()) as awaiter:
        for target in targets:
            returned = system.replay_stimulus(target.stream)
            signatures = awaiter.result(returned) if inspect.isawaitable(returned) else returned
            correlations.append(target.correlations(_name(system), signatures))
    return scoring.score(targets, correlations, config, metadata.version("mnemolog"), now)


def _name(system: AgentMemorySystem) -> str:
    name: Any = system.name
    return checks.label(name() if callable(name) else name, "a system's name")
