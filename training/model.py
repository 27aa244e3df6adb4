"""The reader's network in torch. `workers/extraction/reader/network.py` runs the same without it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mnemolog.workers.extraction.reader.base_model import EPSILON, HEADS, LAYERS, TYPES
from mnemolog.workers.extraction.reader.labels import LABELS, POINTERS, REACH, STATUSES, SUBJECTS
from mnemolog.workers.extraction.reader.windows import TOKEN_TYPES

WIDTH, SCORER_WIDTH, SPAN_WIDTH, POINTER_WIDTH = 384, 64, 256, 48
_DENSE = [f"attention.self.{part}" for part in ("query", "key", "value")]
_DENSE += ["attention.output.dense", "intermediate.dense", "output.dense"]


class Network(nn.Module):
    """MiniLM with a low-rank update of its layers' matrices, and heads for spans. Rank 0 leaves it frozen."""

    def __init__(self, base: dict[str, Tensor], rank: int) -> None:
        super().__init__()
        self.base, self.updates = base, {}
        for layer in range(LAYERS if rank else 0):
            for name in (f"encoder.layer.{layer}.{part}" for part in _DENSE):
                outputs, inputs = base[f"{name}.weight"].shape
                self.updates[f"{name}.down"] = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
                self.updates[f"{name}.up"] = nn.Parameter(torch.zeros(outputs, rank))
                self.updates[f"{name}.bias"] = nn.Parameter(base[f"{name}.bias"].clone())
        self.types = nn.Parameter(base[TYPES].repeat(TOKEN_TYPES // 2, 1), requires_grad=rank > 0)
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

    def weights(self) -> dict[str, Tensor]:
        """All that is trained."""
        return {**self.updates, **dict(self.named_parameters())}

    def states(self, ids: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        """(windows, tokens, width)."""
        words, places = (self.base[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position"))
        embedded = words[ids] + places[: ids.shape[1]] + functional.embedding(types, self.types)
        states = self._drop(self._norm("embeddings", embedded))
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            parts = (
                self._dense(f"{layer}.{part}", states).unflatten(-1, (HEADS, -1)).transpose(1, 2)
                for part in _DENSE[:3]
            )
            attended = (
                functional.scaled_dot_product_attention(*parts, mask[:, None, None])
                .transpose(1, 2)
                .flatten(2)
            )
            states = self._output(f"{layer}.attention.output", attended, states)
            inner = functional.gelu(self._dense(f"{layer}.intermediate.dense", states))
            states = self._output(f"{layer}.output", inner, states)
        return states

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

    def _dense(self, name: str, value: Tensor) -> Tensor:
        if f"{name}.up" not in self.updates:
            return functional.linear(value, self.base[f"{name}.weight"], self.base[f"{name}.bias"])
        down, up, bias = (self.updates[f"{name}.{part}"] for part in ("down", "up", "bias"))
        result = functional.linear(value, self.base[f"{name}.weight"], bias).flatten(0, 1)
        return torch.addmm(result, (value @ down.T).flatten(0, 1), up.T).unflatten(0, value.shape[:2])

    def _output(self, name: str, value: Tensor, skipped: Tensor) -> Tensor:
        return self._norm(name, self._dense(f"{name}.dense", value) + skipped)

    def _norm(self, name: str, value: Tensor) -> Tensor:
        weight, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(value, (WIDTH,), weight, bias, EPSILON)

    def _drop(self, value: Tensor) -> Tensor:
        return functional.dropout(value, 0.1, self.training)
