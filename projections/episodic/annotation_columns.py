"""Each episode's importance, tags, uses and outcomes, in columns that exist only once they are read."""

from collections.abc import Iterable, Sequence

import numpy as np

from mnemolog.projections.columns import Array, Column, Mask
from mnemolog.projections.episodic.episodes import Episodes
from mnemolog.projections.records import DEFAULT_IMPORTANCE

NEUTRAL_OUTCOME = 0.5
_LATEST_OUTCOME_WEIGHT = 0.3


class InitialAnnotations:
    """What the episodes were stored with. No unlearn changes it, so each row is parsed once."""

    __slots__ = ("_code_of", "_read", "codes_with", "importance", "tag_codes", "tag_sets")

    def __init__(self) -> None:
        self.importance = Column(np.float64)
        self.tag_codes = Column(np.int32)  # episodes with the same tags share a code
        self.tag_sets: list[tuple[str, ...]] = [()]
        self.codes_with: dict[str, list[int]] = {}
        self._code_of: dict[tuple[str, ...], int] = {(): 0}
        self._read = 0

    def catch_up(self, episodes: Episodes) -> None:
        self.importance.pad(len(episodes), DEFAULT_IMPORTANCE)
        self.tag_codes.pad(len(episodes), 0)
        importance, codes = self.importance.values, self.tag_codes.values
        for row in episodes.marked.values[self._read :].tolist():
            given, tags = episodes.marks(row)
            importance[row], codes[row] = (
                DEFAULT_IMPORTANCE if given is None else given,
                self.code(tags or ()),
            )
        self._read = len(episodes.marked)

    def code(self, tags: Iterable[str]) -> int:
        if (code := self._code_of.get(key := tuple(tags))) is None:
            code = self._code_of[key] = len(self.tag_sets)
            self.tag_sets.append(key)
            for tag in key:
                self.codes_with.setdefault(tag, []).append(code)
        return code


class Annotations:
    """The initial annotations, with every later note that is not unlearned applied."""

    __slots__ = ("_given", "_tag_codes", "importance", "last_used", "outcome", "uses")

    def __init__(self, given: InitialAnnotations) -> None:
        self._given = given
        self._tag_codes = Column(np.int32)
        self.importance = Column(np.float64)
        self.outcome = Column(np.float64)  # NaN until there is one
        self.uses = Column(np.int32)
        self.last_used = Column(np.int64)  # or when it happened

    def catch_up(self, episodes: Episodes) -> None:
        if (done := len(self.uses)) < len(episodes):
            self._given.catch_up(episodes)
            self._tag_codes.extend(self._given.tag_codes.values[done:])
            self.importance.extend(self._given.importance.values[done:])
            self.last_used.extend(episodes.valid_starts[done:])
            self.outcome.pad(len(episodes), np.nan)
            self.uses.pad(len(episodes), 0)

    def tags(self, row: int) -> list[str]:
        return list(self._given.tag_sets[self._tag_codes.values[row]])

    def retag(self, row: int, added: Sequence[str], removed: Sequence[str]) -> None:
        kept = (tag for tag in self.tags(row) if tag not in removed)
        self._tag_codes.values[row] = self._given.code(dict.fromkeys([*kept, *added]))

    def tagged(self, every: Sequence[str], some: Sequence[str]) -> Mask:
        passing = self._sets_with(some) if some else np.ones(len(self._given.tag_sets), np.bool_)
        for tag in every:
            passing &= self._sets_with([tag])
        return passing[self._tag_codes.values]

    def rate(self, row: int, score: float) -> None:
        before = float(np.nan_to_num(self.outcome.values[row], nan=NEUTRAL_OUTCOME))
        self.outcome.values[row] = before + _LATEST_OUTCOME_WEIGHT * (score - before)

    def faded(self, rows: Array | slice, now: int, half_life: int | None) -> Array:
        """Importance, halved for each `half_life` since the last use."""
        importance: Array = self.importance.values[rows]
        if half_life is not None:
            importance = importance * np.exp2(-np.maximum(now - self.last_used.values[rows], 0) / half_life)
        return importance

    def _sets_with(self, tags: Sequence[str]) -> Mask:
        passing = np.zeros(len(self._given.tag_sets), np.bool_)
        for tag in tags:
            passing[self._given.codes_with.get(tag, [])] = True
        return passing
