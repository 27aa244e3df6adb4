"""Labelled conversations for the recall benchmarks, and a store that holds them.

A folder holds NAME.turns.jsonl (id, session, speaker, at, text) and NAME.questions.jsonl (question,
evidence). A .json file is in LongMemEval's format, where each question has a history of its own.
In `histories/`, NAME.questions goes with NAME.txt. Its lines are `CATEGORY | QUESTION | EVIDENCE | STALE`,
where the last two list turns, counted from 1. A language model wrote and labelled them.
"""

import argparse
import contextlib
import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import understanding

from mnemolog import Memory


class Conversation(NamedTuple):
    name: str
    turns: list[dict]
    questions: list[dict]  # one with "at" is asked at that time; one without evidence has no answer


def read(path):
    if path.is_file():
        return [_long_mem_eval(item) for item in json.loads(path.read_text(encoding="utf-8"))]
    if files := sorted(path.rglob("*.questions")):
        return list(map(_history, files))
    files = sorted(path.glob("*.turns.jsonl"))
    if not files:
        raise SystemExit(f"{path} is neither a LongMemEval file nor a folder with NAME.turns.jsonl")
    return [
        Conversation(
            file.name.removesuffix(".turns.jsonl"),
            _lines(file),
            _lines(file.with_name(file.name.replace(".turns.", ".questions."))),
        )
        for file in files
    ]


def _lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def _history(file):
    turns, _ = understanding.read(file.with_suffix(".txt"))
    turns = [{**turn, "id": str(n), "at": turn["at"].isoformat()} for n, turn in enumerate(turns, 1)]
    asked = (datetime.fromisoformat(turns[-1]["at"]) + timedelta(days=1)).isoformat()
    lines = ([*line.split(" | "), "", ""] for line in file.read_text(encoding="utf-8").splitlines())
    questions = [
        {"category": kind, "question": text, "evidence": new.split(), "stale": old.split(), "at": asked}
        for kind, text, new, old, *_ in lines
    ]
    return Conversation(file.stem, turns, questions)


def _long_mem_eval(item):
    """The evidence is the turns marked `has_answer`. An id that ends in "_abs" has no answer."""
    turns, evidence = [], []
    sessions = zip(
        item["haystack_session_ids"], item["haystack_dates"], item["haystack_sessions"], strict=True
    )
    for session, date, said in sessions:
        for turn in filter(lambda turn: turn["content"].strip(), said):
            evidence += [len(turns)] if turn.get("has_answer") else []
            fields = {"session": session, "speaker": turn["role"], "at": _time(date), "text": turn["content"]}
            turns.append({"id": len(turns), **fields})
    question = {
        "question": item["question"],
        "evidence": [] if item["question_id"].endswith("_abs") else evidence,
        "at": _time(item["question_date"]),
    }
    return Conversation(item["question_id"], turns, [question])


def _time(text):
    """From "2023/05/20 (Sat) 02:21"."""
    day, _, hour = text.split()
    return datetime.strptime(f"{day} {hour}", "%Y/%m/%d %H:%M").replace(tzinfo=UTC).isoformat()


class Stored:
    """One conversation in a scope of its own, one episode a turn."""

    def __init__(self, db, conversation, clock):
        self.db, self._clock = db.scope(conversation.name), clock
        keys = ("text", "session", "speaker", "at")
        ids = self.db.observe_many(
            {**{key: turn[key] for key in keys}, "idempotency_key": str(turn["id"])}
            for turn in conversation.turns
        )
        if failed := self.db.flush():
            raise SystemExit(f"background work failed: {failed[0]}")
        self.turn_of = dict(zip(ids, (turn["id"] for turn in conversation.turns), strict=True))

    def recall(self, question, k, **options):
        """(turn id, match) pairs."""
        self._clock.at = question.get("at")
        matches = self.db.recall(question["question"], k=k, **options).matches
        self._clock.at = None
        return [(self.turn_of[match.episode_id], match) for match in matches]


class _Clock:
    at = None

    def __call__(self):
        return self.at or datetime.now(UTC)


def add_arguments(parser):
    parser.add_argument("data", type=Path, help="a folder of conversations, or a LongMemEval file")
    parser.add_argument(
        "--store", type=Path, help="keep the store here, so that a second run encodes nothing"
    )
    parser.add_argument("--encoder", default="minilm")
    parser.add_argument("--limit", type=int, help="only the first so many conversations")


@contextlib.contextmanager
def stored(arguments, **options):
    """Each conversation that the arguments name, with its scope."""
    conversations, clock = read(arguments.data)[: arguments.limit], _Clock()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory.open(arguments.store or scratch, encoder=arguments.encoder, clock=clock, **options) as db,
    ):
        yield [(conversation, Stored(db, conversation, clock)) for conversation in conversations]


def stored_under(stores, folder):
    """As `stored`, with the default encoder, in a store named after the folder. `stores` may be None."""
    store = stores and stores / folder.name
    return stored(argparse.Namespace(data=folder, store=store, encoder="minilm", limit=None))


def share_found(question, turn_ids):
    evidence = set(question["evidence"])
    return len(evidence.intersection(turn_ids)) / len(evidence)


def by_halves(scores):
    """From each conversation's scores: the mean of all, of the odd conversations' and of the even ones'."""
    parts = ([score for one in some for score in one] for some in (scores, scores[::2], scores[1::2]))
    return [f"{np.mean(part):.3f}" if part else "" for part in parts]


def fitting_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--stores", type=Path, help="keep a store for each folder here")
    parser.add_argument("--folds", type=int, default=2)
    return parser
