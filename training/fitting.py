"""The training loop that both networks share."""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from model import BATCH_TOKENS, Trunk
from torch import Tensor

WARM_UP = 0.04


def parser(
    description: str | None, rank: int, epochs: int, rate: float, out: Path
) -> argparse.ArgumentParser:
    """With the options of any run, and these defaults."""
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--rank", type=int, default=rank, help="of the update; 0 trains only the heads")
    made.add_argument("--epochs", type=int, default=epochs)
    made.add_argument("--rate", type=float, default=rate)
    made.add_argument("--start", type=Path, help="weights to go on from")
    made.add_argument("--keep", type=float, default=0.0, help="the first weights' share in the result")
    made.add_argument("--seed", type=int, default=0)
    made.add_argument("--out", type=Path, default=out)
    return made


def padded(rows: list[list[int]], filler: int = 0) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])


def batches(found: list[Any], vary: random.Random) -> list[list[Any]]:
    """Of examples whose windows are of about one length, in random order."""
    made: list[list[Any]] = [[]]
    for example in sorted(found, key=lambda one: (len(one.window.ids), vary.random())):
        if (len(made[-1]) + 1) * len(example.window.ids) > BATCH_TOKENS:
            made.append([])
        made[-1].append(example)
    return vary.sample(made, len(made))


def epochs(
    network: Trunk, count: int, rate: float, made: Callable[[], list[Any]], loss: Callable[[Any], Tensor]
) -> Iterator[str]:
    """Trains on the batches that are `made` anew for each epoch, and yields a line after each."""
    weights = [one for one in network.weights().values() if one.requires_grad]
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    for epoch in range(count):
        started, batched = time.monotonic(), made()
        network.train()
        for index, batch in enumerate(batched):
            done = (epoch + (index + 1) / len(batched)) / count
            optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            optimiser.zero_grad()
            loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(weights, 2.0)
            optimiser.step()
        yield f"epoch {epoch + 1}, {len(batched)} batches, {time.monotonic() - started:.0f} s"


def load(network: Trunk, path: Path | None) -> dict[str, Tensor]:
    """Start from the weights in a file, if one is given. Returns a copy of those that it starts from."""
    for name, values in np.load(path).items() if path else ():
        network.weights()[name].data.copy_(torch.from_numpy(values))
    return {name: one.detach().clone() for name, one in network.weights().items()}


def save(path: Path, network: Trunk, first: dict[str, Tensor], keep: float) -> None:
    """A blend with the first weights, which have the share `keep`."""
    blend = {name: one.detach().lerp(first[name], keep) for name, one in network.weights().items()}
    np.savez_compressed(path, **{name: one.half().numpy() for name, one in blend.items()})
