"""A short story, told with a real store. Every result that it prints was just returned by that store."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from mnemolog import EncoderError, Memory, MnemologError, UnlearnTarget
from mnemolog.cli import progress
from mnemolog.cli.commands.erasure import erased, unlearned
from mnemolog.cli.commands.proof import intact
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common
from mnemolog.cli.output import Result
from mnemolog.cli.views import Heading, Part, Rows, count, fact_rows, spoken

_SECRET = "marzipan"
_PRIVATE_SOURCE = "voicemail"
_PRIVATE_SESSION = "health"
# Ines's chats: a session, its date, and turns that alternate between her and the assistant.
_SPRING = [
    (
        "hello",
        "2025-02-03",
        "Hi! I live in Porto, and I keep four beehives on the roof.",
        "Lovely. And what do you do for a living?",
        "nurse, mostly nights. My sister Clara is a vet",
    ),
    (_PRIVATE_SESSION, "2025-02-17", "I'm allergic to wasp stings. What should go in my kit?"),
]
_SUMMER = [("news", "2025-05-12", "Big news: we moved to Braga, and the bees came with us. I love hiking.")]
_NOTES = [
    ("2025-03-09", "chat", "Rui", "The best place to sell honey is the Saturday market by the river."),
    ("2025-04-21", _PRIVATE_SOURCE, "Rui", f"The password for the workshop alarm is {_SECRET}."),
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
            story.converse()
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

    def converse(self) -> None:
        memory = self._memory
        self._step("Talk. Ines chats, and a profile grows out of what she says.", self._chat(_SPRING))
        first = self._profile("profile_first")
        self._step(
            "Change. What she says later takes the place of what no longer holds.", self._chat(_SUMMER)
        )
        second = self._profile("profile_changed")
        self._expect("Porto" in first and "Braga" in second and "Porto" not in second, "the move was missed")
        report = memory.unlearn(UnlearnTarget.session(_PRIVATE_SESSION), "Ines asked")
        self._step("Forget. She wants the chat about her health forgotten.", unlearned(report))
        third = self._profile("profile_after")
        self._expect(
            "wasp" in second and "wasp" not in third, "the allergy was not learned and then forgotten"
        )

    def remember(self) -> None:
        memory, results = self._memory, self.results
        _, password, _ = results["episodes"] = memory.observe_many(
            {"at": at, "source": source, "speaker": speaker, "text": text}
            for at, source, speaker, text in _NOTES
        )
        memory.learn(
            "workshop alarm", "password", _SECRET, valid_from="2025-04-21", source_episodes=[password]
        )
        self._expect(not memory.flush(), "background jobs failed")
        results["encoder"] = memory.stats().encoder
        results["facts"] = memory.query_knowledge("workshop alarm", predicate="password")
        rows = [(at, source, spoken(speaker, text)) for at, source, speaker, text in _NOTES]
        self._step(
            "Observe and learn. Rui leaves notes, and a fact is stated that cites one.",
            Rows(["Date", "Source", "Text"], rows),
            "",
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

    def _chat(self, chats: Sequence[tuple[str, ...]]) -> Rows:
        rows = []
        for session, at, *texts in chats:
            turns = list(zip(itertools.cycle(("user", "assistant")), texts))
            messages = [{"role": role, "content": text} for role, text in turns]
            self._memory.observe_messages(messages, session=session, user="Ines", at=at)
            rows += [(at, spoken("Ines" if role == "user" else role, text)) for role, text in turns]
        return Rows(["Date", "Said"], rows)

    def _profile(self, name: str) -> str:
        self._expect(not self._memory.flush(), "background jobs failed")
        # Counting bytes needs no download.
        self.results[name] = profile = self._memory.profile("Ines", 4_000, tokenizer="bytes")
        self.view += [
            "Her profile:",
            *(f"    {line}" for line in profile.text.splitlines() if line[0] == "-"),
        ]
        return profile.text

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
