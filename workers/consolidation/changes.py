"""How likely a new statement is to end an earlier one that it does not name: a small trained network.

"The doctor put me on losartan" may end one medicine, and "first week at Brill" a manager and a project.
The network sees only the two statements. training/train_changes.py makes its weights.
"""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mnemolog.projections.caches import TextCache
from mnemolog.projections.columns import Array
from mnemolog.projections.semantic import roles
from mnemolog.workers.consolidation import claims
from mnemolog.workers.consolidation.claims import Claim
from mnemolog.workers.encoding.worker import Encoder
from mnemolog.workers.extraction.base import Change
from mnemolog.workers.extraction.reader.base_model import heads_in
from mnemolog.workers.extraction.reader.labels import LABELS

WEIGHTS = Path(__file__).with_name("changes.npz")
_CACHE_BYTES = 4 << 20
_ATTRIBUTES = [label.rstrip(":") for label in LABELS if label != "has"] + ["possession"]
# A statement's nearness to each of these says what kind of thing it is about.
_KINDS = """medicine, illness, job, manager, car, house, rent, phone, laptop, software, sport, instrument,
    school, food, drink, pet, girlfriend, doctor, club, city"""


class Described(NamedTuple):
    claim: Claim
    alone: Array
    meaning: Array
    kinds: Array


class Features:
    def __init__(self, encoder: Encoder | None) -> None:
        """Without an encoder, values are alike only by their words."""
        self._encoder = encoder
        self._vectors = TextCache(self._vector, _CACHE_BYTES)

    @functools.cached_property
    def _kinds(self) -> Array:
        return np.array([self._vector(kind.strip()) for kind in _KINDS.split(",")])

    def _vector(self, text: str) -> Array:
        if self._encoder is None:
            return np.zeros(1, np.float32)
        vector: Array = np.asarray(self._encoder.encode([text]), np.float32)[0]
        return vector

    def describe(self, claim: Claim) -> Described:
        topic = claim.role or (claim.predicate.rpartition("_")[0] if claim.topic else "")
        meaning = self._vectors[f"{topic.replace('_', ' ')} {claim.object}".strip()]
        kinds = np.einsum("kd,d->k", self._kinds, meaning) * 2
        attribute, role = claim.attribute or claim.predicate, (claim.role or "").rpartition("_")[2]
        flags = [
            *(attribute == one for one in _ATTRIBUTES),
            *(claim.change == one for one in Change),
            *(role in group for group in (roles.ONE_AT_A_TIME, roles.SEVERAL, roles.PETS)),
            claim.negated,
            any(map(str.isdigit, claim.object)),
            self._encoder is None,
        ]
        return Described(claim, np.concatenate([flags, kinds], dtype=np.float32), meaning, kinds)


def pair_features(new: Described, old: Described) -> Array:
    said, earlier = new.claim, old.claim
    alike = [
        said.predicate == earlier.predicate,
        said.attribute == earlier.attribute,
        claims.same_attribute(said, earlier),
        claims.related(said, earlier),
        claims.overlap(said, earlier),
        *(bool(one & other) for one in (said.terms, said.topic) for other in (earlier.terms, earlier.topic)),
        float(np.einsum("d,d->", new.meaning, old.meaning)) * 4,
    ]
    return np.concatenate([new.alone, old.alone, new.kinds * old.kinds * 2, alike], dtype=np.float32)


def odds(new: Described, old: Described) -> float:
    """That the earlier statement no longer holds, as a logit."""
    weights = _weights()
    hidden = np.einsum("i,hi->h", pair_features(new, old), weights["hidden"]) + weights["hidden_bias"]
    return float(np.einsum("h,h->", np.maximum(hidden, 0), weights["out"]) + weights["out_bias"])


@functools.cache
def _weights() -> dict[str, Array]:
    return heads_in(WEIGHTS)
