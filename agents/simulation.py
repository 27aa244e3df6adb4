"""A seeded village of agents who observe, talk, recall and form beliefs, while a rumour goes round.

What agents say to each other comes from their recalls, so two runs agree only if every recall does.
"""

import copy
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from mnemolog import Belief, Memory, Recall, UnlearnReport, UnlearnTarget

RUMOUR = "The miller hides smuggled saffron under the granary floor."
RUMOUR_SOURCE = "anonymous letter"
RUMOUR_CUE = "smuggled saffron"

_START = datetime(2025, 1, 1, tzinfo=UTC)
_TICK = timedelta(minutes=1)
_RECALLED = 5
_HEARINGS_TO_BELIEVE = 2
_GOSSIP_CHANCE = 0.8  # that an agent who has heard the rumour thinks of it
_PEOPLE = ("Ana", "Bram", "Chiara", "Dov", "Edda", "Femi", "Goran", "Hana", "Ilse", "Jun", "Kofi", "Lena")
_DEEDS = ("mended", "sold", "found", "painted", "carried", "borrowed", "lost", "weighed", "likes", "owns")
_THINGS = (
    "ladder",
    "kettle",
    "goat",
    "lantern",
    "fiddle",
    "cart",
    "anvil",
    "quilt",
    "barrel",
    "plough",
    "map",
)
_PLACES = ("harbour", "orchard", "bakery", "bridge", "chapel", "market", "quarry", "school", "stable", "well")


class Reach(NamedTuple):
    """How many agents have the rumour."""

    heard: int
    believing: int


class _Thought(NamedTuple):
    episode: int
    text: str


@dataclass(slots=True)
class Totals:
    observations: int = 0
    recalls: int = 0
    beliefs: int = 0
    tick_seconds: list[float] = field(default_factory=list)  # inside the store's calls


class Village:
    def __init__(self, db: Memory, agents: int, seed: int, talk: float = 0.5) -> None:
        """`db` has a simulated clock. `talk` is the share of agents who listen to another in a tick."""
        self.names = [f"agent-{number}" for number in range(agents)]
        self.totals = Totals()
        self.hearings: Counter[int] = Counter()  # of the rumour, by agent
        self._db, self._talk, self._ticks = db, talk, 0
        self._random = np.random.default_rng(seed)
        self._thoughts: list[_Thought | None] = [None] * agents
        self._recalled = sha256()

    @property
    def recall_digest(self) -> str:
        """Of the texts and scores of all recalls so far."""
        return self._recalled.hexdigest()

    def tick(self) -> None:
        """Every agent observes once and recalls once."""
        self._ticks += 1
        self.totals.tick_seconds.append(0)
        self._timed(self._db.set_time, _START + self._ticks * _TICK)
        observations = self._observations()
        episodes = self._timed(self._db.observe_batch, zip(self.names, observations, strict=True))
        convinced = []
        for agent, observation in enumerate(observations):
            if observation["text"] == RUMOUR:
                self.hearings[agent] += 1
                if self.hearings[agent] == _HEARINGS_TO_BELIEVE:
                    convinced.append((self.names[agent], Belief(RUMOUR, evidence=[episodes[agent]])))
        if convinced:
            self._timed(self._db.population.assert_beliefs, convinced)
        recalls = self._timed(self._db.recall_batch, zip(self.names, self._cues(), strict=True), _RECALLED)
        for agent, recall in enumerate(recalls):
            best = recall.matches[0] if recall.matches else None
            self._thoughts[agent] = best and _Thought(best.episode_id, best.text)
            self._recalled.update(
                repr([(match.text, round(match.score, 6)) for match in recall.matches]).encode()
            )
        self.totals.observations += len(episodes)
        self.totals.recalls += len(recalls)
        self.totals.beliefs += len(convinced)

    def knowing_the_rumour(self) -> int:
        """How many agents recall it, or a belief in it."""
        return sum(
            map(_has_rumour, self._db.recall_batch([(name, RUMOUR_CUE) for name in self.names], _RECALLED))
        )

    def retract_the_rumour(self) -> UnlearnReport:
        """In the scope of the one agent who read the letter. Lineage does the rest."""
        report = self._db.scope(self.names[0]).unlearn(UnlearnTarget.source(RUMOUR_SOURCE), "it was made up")
        self._thoughts = [None if one and one.text == RUMOUR else one for one in self._thoughts]
        self.hearings.clear()
        return report

    def in_branch(self, branch: Memory) -> "Village":
        """A copy, with the same chances ahead of it, that goes on in a branch made from here."""
        return copy.deepcopy(self, {id(self._db): branch, id(self._recalled): self._recalled.copy()})

    def reach_by_tick(self) -> list[Reach]:
        """From tick 0 on, by what the store holds now."""
        heard = [hearing.at for hearing in self._db.population.trace(RUMOUR).first.values()]
        held = (one for beliefs in self._db.population.beliefs().values() for one in beliefs)
        believed = sorted(one.t_tx_start for one in held if one.claim == RUMOUR and one.t_tx_start)
        ends = (_START + tick * _TICK for tick in range(self._ticks + 1))
        return [Reach(bisect_right(heard, end), bisect_right(believed, end)) for end in ends]

    def _observations(self) -> list[dict[str, Any]]:
        count = len(self.names)
        listens = (self._random.random(count) < self._talk).tolist()
        tellers = self._random.integers(count, size=count).tolist()
        observations: list[dict[str, Any]] = []
        for agent, (person, deed, thing, place) in enumerate(self._draw(_PEOPLE, _DEEDS, _THINGS, _PLACES)):
            teller = tellers[agent]
            if listens[agent] and teller != agent and (told := self._thoughts[teller]):
                observations.append(
                    {"text": told.text, "speaker": self.names[teller], "derived_from": [told.episode]}
                )
            else:
                observations.append({"text": f"{person} {deed} a {thing} at the {place}."})
        if not self.totals.observations:
            observations[0] = {"text": RUMOUR, "source": RUMOUR_SOURCE}
        return observations

    def _cues(self) -> list[str]:
        gossips = (self._random.random(len(self.names)) < _GOSSIP_CHANCE).tolist()
        return [
            RUMOUR_CUE
            if gossips[agent] and agent in self.hearings
            else f"Who had the {thing} near the {place}?"
            for agent, (thing, place) in enumerate(self._draw(_THINGS, _PLACES))
        ]

    def _draw(self, *choices: tuple[str, ...]) -> list[tuple[str, ...]]:
        return list(
            zip(*(self._random.choice(words, len(self.names)).tolist() for words in choices), strict=True)
        )

    def _timed(self, call: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter()
        result = call(*arguments)
        self.totals.tick_seconds[-1] += time.perf_counter() - started
        return result


def _has_rumour(recall: Recall) -> bool:
    return RUMOUR in [
        *(match.text for match in recall.matches),
        *(match.belief.claim for match in recall.beliefs),
    ]
