"""The two networks in torch. `workers/extraction/reader/` runs the same without it."""

import torch
from layer import Layer, filled
from torch import Tensor, nn
from torch.nn import functional

from mnemolog.workers.extraction.reader import checker
from mnemolog.workers.extraction.reader.base_model import EPSILON, LAYERS, TYPES
from mnemolog.workers.extraction.reader.labels import LABELS, POINTERS, REACH, STATUSES, SUBJECTS
from mnemolog.workers.extraction.reader.windows import TOKEN_TYPES

WIDTH, SCORER_WIDTH, SPAN_WIDTH, POINTER_WIDTH = 384, 64, 256, 48
BATCH_TOKENS = 1024
_DROPPED = 0.1


class Trunk(nn.Module):
    """MiniLM with a low-rank update of its layers' matrices. Rank 0 leaves it frozen."""

    def __init__(self, base: dict[str, Tensor], rank: int, precision: torch.dtype, types: int) -> None:
        super().__init__()
        self.base, self.layers = base, [Layer(base, number, rank, precision) for number in range(LAYERS)]
        self.types = nn.Parameter(base[TYPES].repeat(types // len(base[TYPES]), 1), requires_grad=rank > 0)

    def weights(self) -> dict[str, Tensor]:
        """All that is trained."""
        updates = {name: one for layer in self.layers for name, one in layer.updates.items()}
        return updates | dict(self.named_parameters())

    def states(self, ids: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        """(windows, tokens, width)."""
        words, places = (self.base[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position"))
        embedded = words[ids] + places[: ids.shape[1]] + functional.embedding(types, self.types)
        norm = (self.base[f"embeddings.LayerNorm.{part}"] for part in ("weight", "bias"))
        rows = self._drop(functional.layer_norm(embedded, (WIDTH,), *norm, EPSILON)).flatten(0, 1)
        rows = filled(rows, BATCH_TOKENS)
        for layer in self.layers:
            rows = layer(rows, mask)
        return rows[: ids.numel()].unflatten(0, ids.shape)

    def _drop(self, value: Tensor) -> Tensor:
        return value * (torch.rand_like(value) > _DROPPED) / (1 - _DROPPED) if self.training else value


class Checker(Trunk):
    """With a head that says of each fact whether the turn states it, and whether it ends it."""

    def __init__(self, base: dict[str, Tensor], rank: int, precision: torch.dtype) -> None:
        super().__init__(base, rank, precision, checker.TOKEN_TYPES)
        self.hidden = nn.Linear(2 * WIDTH, SCORER_WIDTH)
        self.answers = nn.Linear(SCORER_WIDTH, 2)

    def logits(self, states: Tensor, row: Tensor, start: Tensor, end: Tensor) -> Tensor:
        sums = functional.pad(states, (0, 0, 1, 0)).cumsum(1)
        mean = (sums[row, end] - sums[row, start]) / (end - start)[:, None]
        return self.answers(
            functional.relu(self.hidden(self._drop(torch.cat([states[row, start], mean], 1))))
        )


class Network(Trunk):
    """With the reader's heads for spans."""

    def __init__(self, base: dict[str, Tensor], rank: int, precision: torch.dtype) -> None:
        super().__init__(base, rank, precision, TOKEN_TYPES)
        self.tags = nn.Linear(WIDTH, 2 * 3)
        self.whole = nn.Linear(5 * WIDTH + 1, SCORER_WIDTH)
        self.score = nn.Linear(SCORER_WIDTH, 1)
        self.span = nn.Linear(3 * WIDTH + 1, SPAN_WIDTH)
        self.label, self.status, self.subject = (
            nn.Linear(SPAN_WIDTH, len(one)) for one in (LABELS, STATUSES, SUBJECTS)
        )
        self.query = nn.Linear(SPAN_WIDTH, len(POINTERS) * POINTER_WIDTH)
        self.key = nn.Linear(WIDTH, len(POINTERS) * POINTER_WIDTH)
        self.distance = nn.Parameter(torch.zeros(len(POINTERS), 2 * REACH + 1))

    def scores(
        self, words: Tensor, lengths: Tensor, row: Tensor, first: Tensor, last: Tensor, is_role: Tensor
    ) -> Tensor:
        """For each proposed span, the logit of its being an object, from exactly this word to that."""
        sums = functional.pad(words, (0, 0, 1, 0)).cumsum(1)
        mean = (sums[row, last + 1] - sums[row, first]) / (last + 1 - first)[:, None]
        before, after = (first - 1).clamp(min=0), torch.minimum(last + 1, lengths[row] - 1)
        edges = [words[row, place] for place in (before, first, last, after)]
        features = torch.cat([*edges, mean, is_role[:, None].float()], 1)
        return self.score(functional.relu(self.whole(self._drop(features))))[:, 0]

    def spans(
        self, words: Tensor, mask: Tensor, first: Tensor, last: Tensor, is_role: Tensor
    ) -> list[Tensor]:
        """For each span, given the words of its window: the logits of label, status, subject and pointers."""
        each, places = torch.arange(len(words)), torch.arange(words.shape[1])
        inside = ((places >= first[:, None]) & (places <= last[:, None])).float()
        mean = (words * inside[..., None]).sum(1) / inside.sum(1, keepdim=True)
        features = torch.cat([words[each, first], words[each, last], mean, is_role[:, None].float()], 1)
        span = functional.relu(self.span(self._drop(features)))
        query, key = (one.unflatten(-1, (len(POINTERS), -1)) for one in (self.query(span), self.key(words)))
        distances = (places - first[:, None]).clamp(-REACH, REACH) + REACH
        pointers = torch.einsum("spd,swpd->spw", query, key) / POINTER_WIDTH**0.5
        pointers = (pointers + self.distance[:, distances].transpose(0, 1)).masked_fill(~mask[:, None], -1e4)
        return [self.label(span), self.status(span), self.subject(span), pointers]
