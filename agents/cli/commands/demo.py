"""A short story, told with a real store. Every result that it prints was just returned by that store."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from mnemolog import EncoderError, Memory, MnemologError, UnlearnTarget
from mnemolog.cli import progress
from mnemolog.cli.commands.episodes import spoken
from mnemolog.cli.commands.erasure import erased, unlearned
from mnemolog.cli.commands.knowledge import fact_rows
from mnemolog.cli.commands.proof import intact
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common
from mnemolog.cli.output import Result
from mnemolog.cli.views import Heading, Part, Rows, count

_SECRET = "marzipan"
_PRIVATE_SOURCE = "voicemail"
_STORY = [
    ("2025-02-03", "chat", "Ines", "I keep four beehives on my roof in Porto."),
    ("2025-02-17", "chat", "Ines", "Wasp stings make me ill, so I carry an adrenaline pen."),
    ("2025-03-09", "chat", "Rui", "The best place to sell honey is the Saturday market by the river."),
    ("2025-04-21", _PRIVATE_SOURCE, "Rui", f"The password for the workshop alarm is {_SECRET}."),
    ("2025-05-12", "chat", "Ines", "We moved to Braga, and the bees came with us."),
    ("2025-05-30", "chat", "Rui", "The workshop roof leaks, so keep the jars on the top shelf."),
]
_HONEY = "Where can I sell honey?"
_PASSWORD = "What is the workshop alarm password?"


def demo(common: Common) -> Result:
    """See it work: a short story in a temporary store.

    \b
    Examples:
      mnemolog demo
      mnemolog demo --encoder lexical    (needs no model, and no network)
    """
    try:
        with (
            tempfile.TemporaryDirectory(prefix="mnemolog-demo-") as folder,
            opened(folder, common, create=True, workers=True) as memory,
            progress.bar("Running the demo"),
        ):
            story = _Story(memory, Path(folder))
            story.remember()
            story.forget()
            story.check()
    except EncoderError as error:
        error.add_note('with make: make demo ARGS="--encoder lexical"')
        raise
    story.view += [
        "",
        Heading("That store was temporary. To start your own:"),
        'mnemolog observe ./memory "Rui sells honey on Saturdays"'
        + " --encoder lexical" * (story.results["encoder"] == "lexical"),
        'mnemolog recall ./memory "who sells honey?"',
    ]
    return Result(story.results, story.view, failure=story.failure)


class _Story:
    def __init__(self, memory: Memory, folder: Path) -> None:
        self.view: list[Part] = ["Ines and Rui keep bees. Their assistant keeps its memory in Mnemolog."]
        self.results: dict[str, Any] = {}
        self.failure: MnemologError | None = None
        self._memory, self._folder, self._steps = memory, folder, 0

    def remember(self) -> None:
        memory, results = self._memory, self.results
        porto, _, _, password, braga, _ = results["episodes"] = memory.observe_many(
            {"at": at, "source": source, "speaker": speaker, "text": text}
            for at, source, speaker, text in _STORY
        )
        rows = [(at, source, spoken(speaker, text)) for at, source, speaker, text in _STORY]
        self._step(
            "Observe. It stores what it hears, with when and where.", Rows(["Date", "Source", "Text"], rows)
        )

        memory.learn("Ines", "lives_in", "Porto", valid_from="2025-02-03", source_episodes=[porto])
        memory.learn("Ines", "lives_in", "Braga", valid_from="2025-05-12", source_episodes=[braga])
        memory.learn(
            "workshop alarm", "password", _SECRET, valid_from="2025-04-21", source_episodes=[password]
        )
        self._expect(not memory.flush(), "background jobs failed")
        results["encoder"] = memory.stats().encoder
        results["facts"] = [
            *memory.query_knowledge("Ines", predicate="lives_in", history=True),
            *memory.query_knowledge("workshop alarm", predicate="password"),
        ]
        self._step(
            "Learn. Each fact cites its episode, and a new home ends the old one.",
            fact_rows(results["facts"]),
        )

        self._step(f"Recall, with the {results['encoder']} encoder. No LLM is involved.")
        self._ask(_HONEY)
        results["recalled_before"] = self._ask(_PASSWORD)

    def forget(self) -> None:
        memory, results = self._memory, self.results
        results["unlearn"] = report = memory.unlearn(UnlearnTarget.source(_PRIVATE_SOURCE), "Rui asked")
        self._step(
            "Unlearn. Rui wants his voicemail forgotten. What was learned from it goes too.",
            unlearned(report),
        )
        results["recalled_after"] = self._ask(_PASSWORD)
        results["facts_after"] = left = memory.query_knowledge("workshop alarm")
        self.view.append(f"Facts left about the alarm: {len(left)}")
        self._expect(
            not left and _SECRET not in repr(results["recalled_after"]), "the password is still known"
        )

        before = results["files_with_secret_before"] = _files_holding(self._folder, _SECRET)
        results["purge"] = memory.purge(report.audit_id)
        after = results["files_with_secret_after"] = _files_holding(self._folder, _SECRET)
        self._step(
            "Purge. Unlearning hides it, and can be undone. Purging removes the bytes.",
            f'Before: "{_SECRET}" is in {count(before, "file")} on disk.',
            erased(results["purge"]),
            f'After: "{_SECRET}" is in {count(after, "file")} on disk.',
        )
        self._expect(not after, "the password is still on disk")

    def check(self) -> None:
        memory, results = self._memory, self.results
        live = results["live_digest"] = memory.state_digest()
        replayed = results["replay"] = memory.replay()
        same = live == replayed.state_digest
        self._step(
            "Replay. All state is thrown away, and rebuilt from the log alone.",
            f"Digest before: {live}",
            f"Digest after:  {replayed.state_digest}",
            f"They {'are the same' if same else 'differ'}.",
        )
        self._expect(same, "replay gave another state")

        report = results["verify"] = memory.verify()
        self._step(
            "Verify. The log's hash chain is checked, purge and all.", *(report.problems or [intact(report)])
        )
        self._expect(report.ok, "the store is damaged")

    def _step(self, title: str, *parts: Part) -> None:
        self._steps += 1
        self.view += ["", Heading(f"{self._steps}. {title}"), *parts]

    def _ask(self, cue: str) -> object:
        matches = self._memory.recall(cue, k=1).matches
        answers = [f"    {spoken(m.speaker, m.text)} (confidence {m.confidence:.2f})" for m in matches]
        self.view += [f'Best match for "{cue}"', *(answers or ["    nothing"])]
        return matches

    def _expect(self, holds: bool, problem: str) -> None:
        if not holds and self.failure is None:
            self.failure = MnemologError(f"the demo went wrong: {problem}")


def _files_holding(folder: Path, word: str) -> int:
    """Parquet files are also read as any other program would, since compression can hide a word."""
    return sum(
        word.encode() in path.read_bytes()
        or (path.suffix == ".parquet" and word in repr(pq.ParquetFile(path).read().to_pylist()))
        for path in folder.rglob("*")
        if path.is_file()
    )
