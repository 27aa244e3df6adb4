"""Trains the reader on `dialogues/` and writes its weights. It needs torch."""

import random
from pathlib import Path

import dialogues
import fitting
import numpy as np
import torch
from examples import IGNORED, Example, examples
from fitting import batches, padded
from model import Network
from torch import Tensor
from torch.nn import functional

from mnemolog.workers.encoding import onnx_encoder
from mnemolog.workers.extraction.reader import base_model
from mnemolog.workers.extraction.reader.labels import BEGINS, INSIDE, LABELS, OUTSIDE, ROLE
from mnemolog.workers.extraction.reader.proposals import proposals
from mnemolog.workers.media import models

HERE = Path(__file__).parent
TAG_WEIGHTS = torch.tensor([0.6, 1.0, 1.0])  # a missed span costs more than a false one
TAG_WEIGHT = 7.0  # most words are outside any span, so their mean loss is small


def tags_of(example: Example, roles: bool) -> list[int]:
    tags = [OUTSIDE] * len(example.window.words)
    for first, last, label, *_ in example.targets:
        if (LABELS[label] == ROLE) == roles:
            tags[first : last + 1] = [BEGINS] + [INSIDE] * (last - first)
    return tags


def proposed(batch: list[Example], tags: Tensor) -> Tensor:
    """Columns: the window, the first and last word, whether as a role, and whether it is an object."""
    found, likely = [], tags.detach().softmax(-1).numpy()
    for row, (window, targets) in enumerate(batch):
        for is_role in 0, 1:
            right = {one[:2] for one in targets if (LABELS[one.label] == ROLE) == is_role}
            spans = sorted(right | {*proposals(likely[row, : len(window.words), is_role])})
            found += [(row, *span, is_role, span in right) for span in spans]
    return torch.tensor(found, dtype=torch.long).reshape(-1, 5).T


def step(network: Network, batch: list[Example], scorer_weight: float = 0.5) -> tuple[Tensor, np.ndarray]:
    """The loss, and counts: spans found rightly, found, wanted; then right labels, statuses and subjects."""
    ids, firsts = padded([one.window.ids for one in batch]), padded([one.window.firsts for one in batch])
    states = network.states(ids, padded([one.window.types for one in batch]), ids > 0)
    words = states[torch.arange(len(batch))[:, None], firsts]
    wanted = torch.stack(
        [padded([tags_of(one, roles) for one in batch], IGNORED) for roles in (False, True)], -1
    )
    tags = network.tags(words).unflatten(-1, (2, 3))
    loss = TAG_WEIGHT * functional.cross_entropy(tags.flatten(0, 2), wanted.flatten(), TAG_WEIGHTS)
    *places, is_object = proposed(batch, tags)
    scores = network.scores(words, (firsts > 0).sum(1), *places)
    loss += (
        functional.binary_cross_entropy_with_logits(scores, is_object.float(), reduction="sum")
        / len(batch)
        * scorer_weight
    )
    counts = [((scores > 0) & (is_object > 0)).sum(), (scores > 0).sum(), is_object.sum(), 0, 0, 0]
    if spans := [(row, *one[:5], *one.pointers) for row, (_, targets) in enumerate(batch) for one in targets]:
        table = torch.tensor(spans)
        row, first, last, *classes = table.T[:6]
        *logits, pointers = network.spans(
            words[row], firsts[row] > 0, first, last, classes[0] == LABELS.index(ROLE)
        )
        for place, (given, right) in enumerate(zip(logits, classes, strict=True), 3):
            loss += functional.cross_entropy(given, right, label_smoothing=0.02)
            counts[place] = (given.argmax(-1) == right).sum()
        loss += (
            functional.cross_entropy(pointers.flatten(0, 1), table[:, 6:].flatten(), reduction="sum")
            / len(row)
            / 2
        )
    return loss, np.array([*map(int, counts), len(spans)])


def report(network: Network, held_out: list[Example]) -> str:
    network.eval()
    with torch.no_grad():
        right, found, wanted, *classes, spans = sum(
            step(network, one)[1] for one in batches(held_out, random.Random(0))
        )
    shares = zip(("label", "status", "subject"), classes, strict=True)
    return f"spans: precision {right / max(found, 1):.3f}, recall {right / wanted:.3f}; " + ", ".join(
        f"{name} {count / spans:.3f}" for name, count in shares
    )


def main() -> None:
    parser = fitting.parser(
        __doc__, rank=32, epochs=6, rate=1.2e-3, out=HERE.parent / "workers/extraction/reader/weights.npz"
    )
    parser.add_argument("--files", nargs="+", default=["**/*.txt"], help="which of the dialogues")
    parser.add_argument("--scorer-weight", type=float, default=0.5, help="of the loss on whole spans")
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast where the processor has it")
    options = parser.parse_args()
    vary = random.Random(options.seed)
    torch.manual_seed(options.seed)
    files = onnx_encoder.OnnxEncoder().files
    tokenizer = models.tokenizer(files.tokenizer)
    held_out = examples(tokenizer, dialogues.under(HERE / "held_out", ["*.txt"]), None)
    kept = dialogues.under(HERE / "dialogues", options.files)
    base = {
        name: torch.tensor(values).contiguous() for name, values in base_model.tensors(files.model).items()
    }
    network = Network(base, options.rank, torch.bfloat16 if options.bfloat16 else torch.float32)
    first = fitting.load(network, options.start)
    for progress in fitting.epochs(
        network,
        options.epochs,
        options.rate,
        lambda: batches(examples(tokenizer, kept, vary), vary),
        lambda batch: step(network, batch, options.scorer_weight)[0],
    ):
        print(f"{progress}; {report(network, held_out)}", flush=True)
        fitting.save(options.out, network, first, options.keep)


if __name__ == "__main__":
    main()
