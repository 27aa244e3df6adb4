"""Trains the consolidator's network on the lives in `dialogues/lives` and writes its weights. It needs torch.

Each life is taken twice: as it is labelled, and as read by a reader that never saw it, mistakes and all.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import dialogues
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mnemolog.eventlog import events
from mnemolog.projections.search.terms import telling_terms
from mnemolog.projections.semantic.english import words
from mnemolog.projections.semantic.triples import NEGATION, name_key
from mnemolog.projections.semantic.verdicts import Relation
from mnemolog.workers.consolidation import changes
from mnemolog.workers.consolidation.claims import Claim
from mnemolog.workers.consolidation.consolidator import ruling
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder
from mnemolog.workers.extraction.base import Extraction, Turn, Utterance
from mnemolog.workers.extraction.reader import labels, network
from mnemolog.workers.extraction.reader.reader import ModelReader, extraction_of

HERE = Path(__file__).parent
AT = datetime(2025, 1, 1, tzinfo=UTC)
HIDDEN, MEMBERS = 24, 4
WITHOUT_ENCODER_SHARE, ASIDE_SHARE = 0.15, 0.6
# People have many of each of these at once.
ADDING = words(
    """likes prefers does plays member_of goes_to has uses eats drinks takes condition allergic_to speaks
    studies volunteers_at is goal"""
)

Said = tuple[dialogues.Turn, Extraction]
Bag = tuple[
    list[tuple[Claim, Claim]], bool
]  # a turn's statements beside one earlier one, and whether that ends


class UncheckedReader(ModelReader):
    """The checker fits only the reader that it was trained on."""

    def checker_of(self, text: str) -> None:
        return None


def span_of(one: dialogues.Labelled) -> network.Span:
    kind = one.subject if one.subject in labels.SUBJECTS else "my:" if one.subject[:3] == "my:" else "named"
    statuses = {status: float(status == one.status) for status in labels.STATUSES}
    subject = one.subject.removeprefix("my:")
    return network.Span(one.object, False, one.label, one.key, kind, subject, statuses, 1.0, 1.0)


def readings(life: list[list[dialogues.Turn]], reader: ModelReader | None) -> Iterator[Said]:
    for turns in life:
        said = [Utterance(turn.text, "assistant" if turn.speaker == "A" else "user", AT) for turn in turns]
        for index, turn in enumerate(turns):
            if turn.speaker != "A":
                seen = Turn(said[index], said[max(index - dialogues.CONTEXT_TURNS, 0) : index])
                spans = [span_of(one) for one in turn.statements]
                yield turn, reader.read([seen])[0] if reader else extraction_of(seen, spans, None)


def is_aside(turn: dialogues.Turn) -> bool:
    """Whether it ends nothing in a stranger's life: it adds a value, or denies one that is named."""
    return bool(turn.statements) and all(
        one.status in ("also", "not", "ended") or (one.status == "asserted" and one.label in ADDING)
        for one in turn.statements
    )


def with_asides(life: Iterable[Said], asides: list[Said], vary: random.Random) -> Iterator[Said]:
    """The lives were written to be full of change. Without these, any second value would pass for one."""
    for said in life:
        yield said
        if vary.random() < ASIDE_SHARE:
            yield vary.choice(asides)


def bags(life: Iterable[Said]) -> Iterator[Bag]:
    """Only earlier statements that match a label count, since the fate of the others is not known."""
    holding: dict[tuple[str, str, str], tuple[Claim, set[tuple[str, ...]]]] = {}
    for turn, found in life:
        own = defaultdict(list)
        for one in found.statements:
            predicate = NEGATION * one.negated + one.predicate
            event = events.Learned(
                "", predicate, one.object, 0, False, 1.0, attribute=one.attribute, change=one.change
            )
            own[name_key(one.subject)].append(Claim.of(event))
        ends = {one.fact for one in turn.ends} | {
            one.fact for one in turn.statements if one.status in labels.DENYING
        }
        for key, (old, facts) in list(holding.items()):
            rulings = [(new, ruling(new, old)) for new in own[key[0]]]
            pairs = [(new, old) for new, how in rulings if how == "open"]
            if pairs and not any(isinstance(how, Relation) for _, how in rulings):
                yield pairs, facts <= ends
            if not facts.isdisjoint(ends):
                del holding[key]
        for subject, claims in own.items():
            for claim in claims:
                terms = set(telling_terms(claim.object))
                facts = {one.fact for one in turn.statements if terms & set(telling_terms(one.object))} - ends
                if facts and not claim.negated:
                    holding[subject, claim.predicate, claim.object] = claim, facts


def table(found: list[Bag], encoder: OnnxEncoder, blind_share: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each pair's features, the bag that it is in, and each bag's label."""
    seeing, blind, vary = changes.Features(encoder), changes.Features(None), random.Random(0)
    rows, places = [], []
    for place, (pairs, _) in enumerate(found):
        features = blind if vary.random() < blind_share else seeing
        rows += [changes.pair_features(*map(features.describe, pair)) for pair in pairs]
        places += [place] * len(pairs)
    return (
        torch.tensor(np.array(rows)),
        torch.tensor(places),
        torch.tensor([float(ends) for _, ends in found]),
    )


def likeliest(logits: Tensor, places: Tensor, count: int) -> Tensor:
    return logits.new_zeros(count).scatter_reduce(0, places, logits, "amax", include_self=False)


def fitted(rows: Tensor, places: Tensor, ends: Tensor, steps: int, decay: float) -> dict[str, Tensor]:
    """Several small networks, whose mean is one wider network."""
    hidden, out = nn.Linear(rows.shape[1], MEMBERS * HIDDEN), nn.Parameter(torch.randn(MEMBERS, HIDDEN) / 5)
    bias = nn.Parameter(torch.full((MEMBERS,), -3.0))
    optimiser = torch.optim.Adam([*hidden.parameters(), out, bias], 0.02)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        logits = (hidden(rows).relu().unflatten(1, out.shape) * out).sum(2) + bias
        loss = sum(
            functional.binary_cross_entropy_with_logits(likeliest(member, places, len(ends)), ends)
            for member in logits.T
        )
        (loss + decay * (hidden.weight.square().sum() + out.square().sum())).backward()
        optimiser.step()
        schedule.step()
    return {
        "hidden": hidden.weight,
        "hidden_bias": hidden.bias,
        "out": out.flatten() / MEMBERS,
        "out_bias": bias.mean(),
    }


def report(weights: dict[str, Tensor], rows: Tensor, places: Tensor, ends: Tensor) -> str:
    logits = (rows @ weights["hidden"].T + weights["hidden_bias"]).relu() @ weights["out"] + weights[
        "out_bias"
    ]
    chances = likeliest(logits, places, len(ends)).sigmoid()
    lines = [f"{ends.sum():.0f} endings in {len(ends)}"]
    for least in 0.1, 0.3, 0.5:
        found = ends[chances >= least]
        lines.append(f"from {least}: precision {found.mean():.2f}, recall {found.sum() / ends.sum():.2f}")
    return "; ".join(lines)


def bags_of(paths: Iterator[Path], readers: list[ModelReader | None]) -> list[Bag]:
    lives, found = [life for path in sorted(paths) for life in dialogues.lives(path)], []
    others = [turns[:1] for turns in dialogues.under(HERE / "dialogues", ["*.txt"]) if is_aside(turns[0])]
    for reader in readers:
        asides, vary = list(readings(others, reader)), random.Random(0)
        found += [bag for life in lives for bag in bags(with_asides(readings(life, reader), asides, vary))]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", type=Path, help="the weights of a reader that was not trained on the lives")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--decay", type=float, default=3e-5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    encoder, network.WEIGHTS = OnnxEncoder(), options.reader
    reader = UncheckedReader(encoder)
    kept = table(bags_of(HERE.glob("dialogues/lives/*.txt"), [None, reader]), encoder, WITHOUT_ENCODER_SHARE)
    weights = {name: one.detach() for name, one in fitted(*kept, options.steps, options.decay).items()}
    print(report(weights, *table(bags_of(HERE.glob("held_out/lives-*.txt"), [reader]), encoder, 0)))
    np.savez_compressed(changes.WEIGHTS, **{name: one.half().numpy() for name, one in weights.items()})


if __name__ == "__main__":
    main()
