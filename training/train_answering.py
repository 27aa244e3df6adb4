"""Trains the heads that match questions with turns, and writes their weights. It needs torch.

The reader and the encoder stay as they are. A question is to score its own turn above the others of its
batch, and with log-odds above 0; those of a near miss and of another turn's question are to be below 0.
"""

import argparse
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import dialogues
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mnemolog.projections.search.answer_vectors import WIDTH
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.extraction.reader import answering
from mnemolog.workers.extraction.reader.reader import ModelReader
from mnemolog.workers.extraction.reader.windows import windows

HERE = Path(__file__).parent
STATE_WIDTH, HIDDEN, BATCH, WORDS = 384, 384, 96, 64
SAME_QUESTION = 0.75  # a cosine. A turn that answers one so alike is no wrong answer
NEAR_MISS_SAY, STRANGER_SAY = 0.5, 20
FIRST_SCALE, FIRST_BY_COSINE, FIRST_BASE = 0.3, 20.0, -6.0
NAMES = "Maya Tom Priya Elena Marcus Aisha Lucy Kenji Rosa Olivia Ben Chloe Omar Hannah Luis Grace Ivan Zoe"
_SAM = re.compile(r"\b[sS]am(?=s?\b)")


class Example(NamedTuple):
    gist: Tensor
    words: Tensor
    answers: Tensor  # each of these two is (questions, width)
    near_misses: Tensor
    is_named: bool  # questions call its speaker by name


def examples() -> Iterator[Example]:
    tokenizer, network, _ = (reader := ModelReader(OnnxEncoder())).load()

    def encoded(texts: list[str]) -> Tensor:
        return torch.tensor(reader.encoder.encode(texts)) if texts else torch.zeros(0, STATE_WIDTH)

    for turns in dialogues.under(HERE, ["dialogues/**/*.txt", "asked/*.txt"]):
        for index, turn in enumerate(turns):
            if asked := turn.answers + turn.near_misses:
                before = turns[max(index - dialogues.CONTEXT_TURNS, 0) : index]
                context = [(one.speaker == turn.speaker, one.text) for one in before]
                words = [network.words(one)[one.own :] for one in windows(tokenizer, turn.text, context)]
                is_named = any(one.speaker == "V" for one in turns)
                name = random.Random(turn.text).choice(NAMES.split()) if is_named else "user"
                cues = encoded([_SAM.sub(name, one) if is_named else one for one in asked])
                states, split = torch.tensor(np.concatenate(words)[:WORDS]).half(), len(turn.answers)
                gist = encoded([f"{name}: {turn.text}"])[0]
                yield Example(gist, states, cues[:split], cues[split:], is_named)


class Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.word, self.hidden = nn.Linear(STATE_WIDTH, WIDTH), nn.Linear(STATE_WIDTH, HIDDEN)
        self.question, self.by_cosine = nn.Linear(HIDDEN, WIDTH + 1), nn.Parameter(torch.tensor(1.0))

    def forward(self, cues: Tensor, turns: list[Example]) -> Tensor:
        """(cues, turns) of log-odds."""
        each = self.word(torch.cat([one.words for one in turns]).float())
        words = nn.utils.rnn.pad_sequence(each.split([len(one.words) for one in turns]), True, -99)
        vectors = functional.max_pool1d(words.mT, answering.WORDS_TO_A_VECTOR, ceil_mode=True).mT
        hidden = functional.relu(self.hidden(cues * answering.CUE_LENGTH))
        found = self.question(functional.dropout(hidden, 0.1, self.training))
        products = torch.einsum("cd,tvd->ctv", found[:, :-1], vectors).masked_fill(
            vectors[..., 0] == -99, -1e4
        )
        cosines = cues @ torch.stack([one.gist for one in turns]).T
        by_gist = FIRST_BY_COSINE * self.by_cosine * cosines
        return FIRST_SCALE * products.max(2).values + by_gist + found[:, -1:] + FIRST_BASE

    def weights(self) -> dict[str, Tensor]:
        """With the constants folded in."""
        found = {name: one.detach().clone() for name, one in self.named_parameters()}
        for name in "question.weight", "question.bias":
            found[name][:-1] *= FIRST_SCALE
        found["question.bias"][-1] += FIRST_BASE
        return found | {"by_cosine": found["by_cosine"] * FIRST_BY_COSINE}


def loss(heads: Heads, turns: list[Example], vary: random.Random) -> Tensor:
    answered = torch.tensor([place for place, one in enumerate(turns) if len(one.answers)])
    missed = torch.tensor([place for place, one in enumerate(turns) if len(one.near_misses)])
    cues = torch.stack([vary.choice(turns[place].answers) for place in answered])
    misses = torch.stack([vary.choice(turns[place].near_misses) for place in missed])
    odds, of_misses = heads(torch.cat([cues, misses]), turns).split([len(cues), len(misses)])
    theirs = nn.utils.rnn.pad_sequence([one.answers for one in turns], True)
    named = torch.tensor([one.is_named for one in turns])
    unclear = torch.einsum("cd,tqd->ctq", cues, theirs).amax(2) > SAME_QUESTION
    own = answered[:, None] == torch.arange(len(turns))
    others = odds.masked_fill(unclear | own | (named[answered, None] != named), -1e4)
    return (
        functional.cross_entropy(torch.where(own, odds, others), answered)
        + functional.softplus(-odds[own]).mean()
        + NEAR_MISS_SAY * functional.softplus(of_misses[torch.arange(len(missed)), missed]).mean()
        + STRANGER_SAY * functional.softplus(others).mean()
    )


def trained(turns: list[Example], epochs: int, rate: float, vary: random.Random) -> Heads:
    heads, steps = Heads(), epochs * len(turns) // BATCH
    optimiser = torch.optim.AdamW(heads.parameters(), rate, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(heads, vary.sample(turns, BATCH), vary).backward()
        optimiser.step()
        schedule.step()
    return heads.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--rate", type=float, default=2e-3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=answering.WEIGHTS)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    turns = list(examples())
    heads = trained(turns, options.epochs, options.rate, random.Random(options.seed))
    np.savez_compressed(options.out, **{name: one.half().numpy() for name, one in heads.weights().items()})


if __name__ == "__main__":
    main()
