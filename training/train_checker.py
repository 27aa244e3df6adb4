"""Trains the checker, as a further update of the reader's network, and writes its weights. It needs torch."""

import random
from pathlib import Path
from typing import Any, NamedTuple

import checks
import dialogues
import fitting
import torch
from checks import Check, Fact
from fitting import batches, padded
from model import Checker
from strangers import Strangers
from torch import Tensor
from torch.nn import functional

from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.extraction.reader import base_model, checker, network
from mnemolog.workers.extraction.reader.checker import ENDS, STATES, FactWindow
from mnemolog.workers.extraction.reader.windows import parts_of
from mnemolog.workers.media import models

HERE = Path(__file__).parent
HELD_OUT = 12  # one in so many of the judged turns
LOWER_SHARE, SPOILED_SHARE = 0.15, 0.25
QUIET_SHARE, LABELLED_SHARE = 0.1, 0.06  # in an epoch: of lives' turns that end nothing; of labelled turns
# One of these in place of another makes a fact false, as it does not among "does", "plays" and "likes".
APART = [
    *("lives_in", "works_at", "studies_at", "drives", "takes", "has_condition", "is_a", "won", "made"),
    *("allergic_to", "volunteers_at", "reads", "name"),
]


class Example(NamedTuple):
    window: FactWindow
    question: int
    answers: list[bool]


def example(tokenizer: Any, check: Check, vary: random.Random) -> Example:
    answers = vary.sample(list(check.answers.items()), min(len(check.answers), checker.FACTS_AT_ONCE))
    part = next(parts_of(tokenizer, check.text))
    window = checker.fact_window(tokenizer, [str(fact) for fact, _ in answers], part)
    return Example(window, check.question, [answer for _, answer in answers])


def spoiled(fact: Fact, vary: random.Random) -> Fact:
    if (draw := vary.random()) < 0.2:
        return fact._replace(negated=not fact.negated)
    if draw < 0.4:
        return fact._replace(subject="you" if fact.subject == "me" else "me")
    return fact._replace(predicate=vary.choice([one for one in APART if one != fact.predicate]))


def with_mistakes(check: Check, vary: random.Random) -> Check:
    answers = (
        (spoiled(fact, vary), False) if answer and vary.random() < SPOILED_SHARE else (fact, answer)
        for fact, answer in check.answers.items()
    )
    return check._replace(answers=dict(answers))


def step(model: Checker, batch: list[Example]) -> tuple[Tensor, Tensor, Tensor]:
    """For each fact: the logit, the right answer, and the question."""
    ids = padded([one.window.ids for one in batch])
    states = model.states(ids, padded([one.window.types for one in batch]), ids > 0)
    row, start, end, question, answer = torch.tensor(
        [
            (row, *place, one.question, answer)
            for row, one in enumerate(batch)
            for place, answer in zip(one.window.places, one.answers, strict=True)
        ]
    ).T
    return model.logits(states, row, start, end).gather(1, question[:, None])[:, 0], answer.float(), question


def loss(model: Checker, batch: list[Example]) -> Tensor:
    logits, answers, _ = step(model, batch)
    return functional.binary_cross_entropy_with_logits(logits, answers, reduction="sum") / len(batch)


def report(model: Checker, held_out: list[Example]) -> str:
    model.eval()
    with torch.no_grad():
        results = [step(model, one) for one in batches(held_out, random.Random(0))]
    logits, answers, questions = map(torch.cat, zip(*results, strict=True))
    lines = []
    for name, asked in ("states", questions == STATES), ("ends", questions == ENDS):
        found = answers[asked & (logits > 0)]
        share, recall = answers[asked].mean(), found.sum() / answers[asked].sum()
        lines.append(f"{name} ({share:.2f} do): precision {found.mean():.3f}, recall {recall:.3f}")
    return "; ".join(lines)


def main() -> None:
    parser = fitting.parser(__doc__, rank=16, epochs=4, rate=1.5e-3, out=checker.WEIGHTS)
    options = parser.parse_args()
    vary = random.Random(options.seed)
    torch.manual_seed(options.seed)
    files = OnnxEncoder().files
    tokenizer, tensors = models.tokenizer(files.tokenizer), base_model.tensors(files.model)
    base_model.update(tensors, network.WEIGHTS)
    base = {name: torch.tensor(values).contiguous() for name, values in tensors.items()}
    model = Checker(base, options.rank, torch.float32)
    first = fitting.load(model, options.start)

    by_file = [list(checks.judged(path)) for path in sorted(HERE.glob("judged/*.txt"))]
    held_out = [example(tokenizer, one, vary) for found in by_file for one in found[::HELD_OUT]]
    judged = [one for found in by_file for place, one in enumerate(found) if place % HELD_OUT]
    strangers = Strangers([fact for one in judged if one.question == ENDS for fact in one.answers], vary)
    lives = [life for path in sorted(HERE.glob("dialogues/lives/*.txt")) for life in dialogues.lives(path)]
    turns = [turn for turns in dialogues.under(HERE / "dialogues", ["**/*.txt"]) for turn in turns]
    labelled = [check for turn in turns for check in checks.statements(turn)]

    def made() -> list[list[Example]]:
        lived = (check for life in lives for check in checks.endings(life, vary))
        found = judged + [one for one in lived if any(one.answers.values()) or vary.random() < QUIET_SHARE]
        found = [strangers.among(one) if one.question == ENDS else one for one in found]
        found += [with_mistakes(one, vary) for one in labelled if vary.random() < LABELLED_SHARE]
        found = [one._replace(text=one.text.lower()) if vary.random() < LOWER_SHARE else one for one in found]
        return batches([example(tokenizer, one, vary) for one in found], vary)

    for progress in fitting.epochs(model, options.epochs, options.rate, made, lambda one: loss(model, one)):
        print(f"{progress}; {report(model, held_out)}", flush=True)
        fitting.save(options.out, model, first, options.keep)


if __name__ == "__main__":
    main()
