"""Whether confidence means something: how often guesses are flagged, and how often a sure hit is right.

Cues about things never stored are the questions of another conversation, on other people. In the
harder set their names are changed to this conversation's speakers, so a few of them do have an answer.
Odd conversations borrow from odd ones and even from even, so that the two halves share nothing.
"""

import argparse
import re
from collections import defaultdict
from itertools import pairwise

import conversations
import numpy as np
from measuring import print_table

K = 10
_BINS = [0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0]


def speakers(conversation):
    return list(dict.fromkeys(turn["speaker"] for turn in conversation.turns))


def never_stored(conversation, donor):
    """The donor's questions, and those of them that name a speaker with the names changed."""
    cues = [question["question"] for question in donor.questions]
    ours = dict(zip(speakers(donor), speakers(conversation), strict=False))
    names = re.compile(rf"\b(?:{'|'.join(map(re.escape, ours))})\b")
    renamed = [names.sub(lambda name: ours[name[0]], cue) for cue in cues]
    return cues, [cue for cue, before in zip(renamed, cues, strict=True) if cue != before]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    conversations.add_arguments(parser)
    shares, answered, guessed = defaultdict(list), [], []
    with conversations.stored(parser.parse_args()) as stored:
        if len(stored) < 4:
            raise SystemExit("this needs at least four conversations")
        for number, (conversation, scope) in enumerate(stored):
            half = stored[number % 2 :: 2]
            foreign, renamed = never_stored(conversation, half[(number // 2 + 1) % len(half)][0])
            for name, cues in (("never stored", foreign), ("never stored, of known people", renamed)):
                recalls = [scope.recall({"question": cue}, K) for cue in cues]
                flags = [match.low_confidence for recall in recalls for _, match in recall]
                shares[f"{name}: results flagged"].append(flags)
                shares[f"{name}: top hits flagged"].append([one[0][1].low_confidence for one in recalls])
                guessed += [one[0][1].confidence for one in recalls if cues is foreign]
            unflagged = []
            for question in filter(lambda question: question["evidence"], conversation.questions):
                found = scope.recall(question, K)
                turns, top = [turn for turn, _ in found], found[0][1]
                right = turns[0] in question["evidence"]
                unflagged += [not top.low_confidence] if right else []
                answered.append((top.confidence, right, conversations.share_found(question, turns)))
            shares["correct top hits not flagged"].append(unflagged)
    rows = [
        [name, sum(map(len, one)), *conversations.by_halves(one)] for name, one in shares.items() if any(one)
    ]
    print_table(["measure", "count", "share", "1st, 3rd, ...", "2nd, 4th, ..."], rows)

    confidence, right, found = np.array(answered).T
    own, other = (np.digitize(values, _BINS[1:-1]) for values in (confidence, guessed))
    rows = [
        [
            f"{low:.1f} to {high:.1f}",
            int((other == place).sum()),
            int((inside := own == place).sum()),
            *(f"{values[inside].mean():.2f}" if inside.any() else "" for values in (right, found)),
        ]
        for place, (low, high) in enumerate(pairwise(_BINS))
    ]
    print_table(["top hit's confidence", "never stored", "questions", "top hit is right", "Recall@10"], rows)


if __name__ == "__main__":
    main()
