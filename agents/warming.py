"""Filling a machine's caches ahead of time, by using a scratch store in the usual ways."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from mnemolog.memory import Memory
from mnemolog.projections.erasure.targets import UnlearnTarget
from mnemolog.projections.jit import Kernel
from mnemolog.projections.search.query import Query

_LARGE = 4500  # episodes, which is enough for a shortlist and a snapshot
_START = datetime(2024, 1, 1, tzinfo=UTC)
_TURNS = [
    "I live in Oslo.",
    "Where does your sister work, these days?",
    "My sister Ana works at Acme. She has had 2 cats since May.",
    "I moved to Bergen last week, so I no longer cycle to the harbour.",
    "Tom likes tea, and Zoë prefers café au lait.",
]
_CUES = ["Where do I live now?", "Where did I live before?", "My sister's pets in January 2024", "Tom"]


def warm(encoder: object, device: str) -> None:
    """Compile the kernels for this machine's CPU, and fetch the encoder's model."""
    before, Kernel.always_compiled = Kernel.always_compiled, True
    try:
        with tempfile.TemporaryDirectory(prefix="mnemolog-warm-") as folder:
            exercise(Path(folder, "small"), 20, encoder=encoder, device=device)
            exercise(Path(folder, "large"), _LARGE, encoder="lexical", device=device)
    finally:
        Kernel.always_compiled = before


def exercise(path: Path, episodes: int, **options: Any) -> None:
    """Make a store, and use it twice: as it is built, and from its snapshot."""
    turns = [
        {
            "text": f"{_TURNS[index % len(_TURNS)]} {'And so on. ' * (index % 7)}",
            "speaker": ("user", "assistant")[index % 4 == 1],
            "session": f"talk {index // 10}",
            "at": _START + timedelta(hours=index),
            "metadata": {"part": index % 3},
        }
        for index in range(episodes)
    ]
    for batch in (turns, turns[:1]):
        with Memory.open(path, partitions=1, snapshot_after_events=episodes // 2, **options) as memory:
            _ask(memory)
            first, *_ = memory.observe_many(batch)
            memory.flush()
            _ask(memory)
            memory.set_goal("Find a flat in Bergen")
            memory.unlearn(UnlearnTarget.episode(first), "a trial")
            memory.state_digest()


def _ask(memory: Memory) -> None:
    for cue in _CUES:
        memory.recall(cue)
    memory.recall(Query("tea", metadata={"part": 1}, exact=True))
    memory.recall(Query.entity("Tom"))
    memory.recall(Query("tea", extracted_triples=[("Tom", "likes", "coffee")]))
    memory.recall_batch([(memory.scope_name, cue) for cue in _CUES] * 2)
    memory.introspect()
