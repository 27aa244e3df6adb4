"""One of MiniLM's layers with a low-rank update, compiled so that it is quick enough to train on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mnemolog.workers.extraction.reader.base_model import EPSILON, HEADS

_DENSE = [f"attention.self.{part}" for part in ("query", "key", "value")]
_DENSE += ["attention.output.dense", "intermediate.dense", "output.dense"]
# The pattern matcher would make each update an `addmm`, which copies its sum first.
_compiled = torch.compile(dynamic=False, options={"pattern_matcher": False})


def _dense(rows: Tensor, down: Tensor, up: Tensor, bias: Tensor, frozen: Tensor) -> Tensor:
    rows, down, up = (one.to(frozen.dtype) for one in (rows, down, up))
    return (rows @ frozen.T).float() + rows @ down.T @ up.T + bias


@_compiled
def _before_attention(rows: Tensor, dense: list[list[Tensor]]) -> list[Tensor]:
    return [_dense(rows, *one) for one in dense]


@_compiled
def _after_attention(
    attended: Tensor, rows: Tensor, dense: list[list[Tensor]], norms: list[list[Tensor]]
) -> Tensor:
    rows = functional.layer_norm(_dense(attended, *dense[0]) + rows, rows.shape[1:], *norms[0], EPSILON)
    inner = functional.gelu(_dense(rows, *dense[1]))
    return functional.layer_norm(_dense(inner, *dense[2]) + rows, rows.shape[1:], *norms[1], EPSILON)


class Layer:
    def __init__(self, base: dict[str, Tensor], number: int, rank: int, precision: torch.dtype) -> None:
        self.updates: dict[str, Tensor] = {}
        self._dense, prefix = [], f"encoder.layer.{number}"
        for name in (f"{prefix}.{part}" for part in _DENSE):
            weight = base[f"{name}.weight"]
            outputs, inputs = weight.shape
            trained = {
                f"{name}.down": nn.Parameter(torch.randn(max(rank, 1), inputs) / inputs**0.5, rank > 0),
                f"{name}.up": nn.Parameter(torch.zeros(outputs, max(rank, 1)), rank > 0),
                f"{name}.bias": nn.Parameter(base[f"{name}.bias"].clone(), rank > 0),
            }
            self.updates |= trained
            self._dense.append([*trained.values(), weight.to(precision)])
        self._norms = [
            [base[f"{prefix}.{name}.LayerNorm.{part}"] for part in ("weight", "bias")]
            for name in ("attention.output", "output")
        ]

    def __call__(self, rows: Tensor, mask: Tensor) -> Tensor:
        """`rows` has a row for each place in `mask`, and then filler, so that every batch has one shape."""
        parts = (
            part[: mask.numel()].view(*mask.shape, HEADS, -1).transpose(1, 2)
            for part in _before_attention(rows, self._dense[:3])
        )
        attended = functional.scaled_dot_product_attention(*parts, mask[:, None, None])
        attended = attended.transpose(1, 2).reshape(mask.numel(), -1)
        return _after_attention(filled(attended, len(rows)), rows, self._dense[3:], self._norms)


def filled(rows: Tensor, length: int) -> Tensor:
    return functional.pad(rows, (0, 0, 0, length - len(rows)))
