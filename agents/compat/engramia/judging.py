"""The three questions that are put to a language model."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pydantic

from mnemolog import LlmProvider
from mnemolog.compat.engramia.providers import LLMProvider, ask
from mnemolog.compat.engramia.types import EvalResult, EvolutionResult
from mnemolog.workers.llm import at_most

Llm = LlmProvider | LLMProvider
Words = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]

_HIGH_VARIANCE = 1.5
_TELLING_OUTPUT_CHARS = 8  # a shorter output, such as "done", is in honest code too

_EVALUATE = """\
Judge how well the code does the task, and its output if there is one. Give a score from 0 (useless) to 10
(flawless), and as feedback the one change that would improve it most. Say whether the code only prints a
fixed answer in place of working it out."""
_DECOMPOSE = """\
Split the task into the fewest stages that each do one thing, in order. Name the files or values that each
stage reads and writes. A stage after the first reads only what the first read or an earlier stage wrote.
Where one of the known tasks fits a stage, use its wording."""
_EVOLVE = """\
Rewrite the prompt for this role so that an agent that follows it avoids the recurring issues. Keep all that
it asks for now, and list your changes."""


class _Verdict(pydantic.BaseModel):
    score: float = pydantic.Field(ge=0, le=10, validation_alias=pydantic.AliasChoices("score", "overall"))
    feedback: str = ""
    hardcoded: bool = False


class PlannedStage(pydantic.BaseModel):
    task: Words
    reads: list[Words] = at_most(32, default=[])
    writes: list[Words] = at_most(32, default=[])


class _Plan(pydantic.BaseModel):
    stages: list[PlannedStage] = pydantic.Field(min_length=1, max_length=32)


class _Rewrite(pydantic.BaseModel):
    improved_prompt: str
    changes: list[str] = at_most(32, default=[])


def evaluate(llm: Llm, task: str, code: str, output: str | None, runs: int) -> EvalResult:
    def run(_: int) -> _Verdict:
        return ask(llm, _EVALUATE, _Verdict, task=task, code=code, output=output)

    with ThreadPoolExecutor(runs) as pool:
        verdicts = sorted(pool.map(run, range(runs)), key=lambda verdict: (verdict.score, verdict.feedback))
    scores, printed = [verdict.score for verdict in verdicts], (output or "").strip()
    spelled_out = len(printed) >= _TELLING_OUTPUT_CHARS and printed in code
    return EvalResult(
        median_score=statistics.median(scores),
        variance=(variance := statistics.pvariance(scores)),
        high_variance=variance > _HIGH_VARIANCE,
        feedback=verdicts[0].feedback,
        adversarial_detected=spelled_out or 2 * sum(verdict.hardcoded for verdict in verdicts) > runs,
        scores=scores,
    )


def decompose(llm: Llm, task: str, known_tasks: list[str]) -> list[PlannedStage]:
    return ask(llm, _DECOMPOSE, _Plan, task=task, known_tasks=known_tasks).stages


def contract_errors(stages: list[PlannedStage]) -> list[str]:
    """What the first stage reads is the pipeline's input."""
    available, errors = set(stages[0].reads), []
    for number, stage in enumerate(stages, 1):
        missing = (name for name in stage.reads if name not in available)
        errors += [f"stage {number} reads {name!r}, which no earlier stage writes" for name in missing]
        available.update(stage.writes)
    return errors


def evolve(llm: Llm, role: str, prompt: str, issues: list[str]) -> EvolutionResult:
    if not issues:
        return EvolutionResult(prompt, False, "there is no recurring feedback to act on", [], [])
    rewrite = ask(llm, _EVOLVE, _Rewrite, role=role, prompt=prompt, issues=issues)
    if rewrite.improved_prompt.strip() in ("", prompt.strip()):
        return EvolutionResult(prompt, False, "the model proposed no change", [], [])
    return EvolutionResult(rewrite.improved_prompt, True, "rewritten for the issues", rewrite.changes, issues)
