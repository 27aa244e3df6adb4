"""The `simulate` command."""

import contextlib
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.filesize import decimal

from mnemolog import InvalidInputError, Memory, MnemologError
from mnemolog.actors.engine.status import peak_process_bytes
from mnemolog.cli import progress, spread_plot
from mnemolog.cli.options import Common
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.operations import files
from mnemolog.simulation import RUMOUR_CUE, Village

_LONE_RECALLS = 200
_CHECKPOINT, _BRANCH = "retraction", "retracted"


def simulate(
    common: Common,
    store: Annotated[
        str | None,
        typer.Argument(metavar="[STORE]", help="A new store to keep. A temporary one if not given."),
    ] = None,
    agents: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="Each has a scope.")] = 1000,
    ticks: Annotated[int, typer.Option(metavar="N", min=1, help="In each, all observe and recall.")] = 20,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="One seed gives the same recalls.")] = 0,
    runtime: Annotated[str | None, typer.Option(metavar="NAME", help="local, the default, or ray.")] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE.svg", help="Chart the spread beside a branch that unlearns the source."),
    ] = None,
    branch_at: Annotated[
        int | None, typer.Option(metavar="TICK", min=1, help="When that branch parts; halfway if not given.")
    ] = None,
) -> Result:
    """Simulate agents who spread a rumour, then unlearn its source.

    The encoder is lexical unless another is named. The command fails if any agent still knows the rumour.

    \b
    Examples:
      mnemolog simulate
      mnemolog simulate --agents 300 --ticks 40 --plot spread.svg
      mnemolog simulate --agents 10000 --runtime ray
      mnemolog simulate ./village --agents 200 --seed 7 --set memory_budget=4MB
    """
    parted_at = _parting_tick(plot, branch_at, ticks)
    config = common.config(clock="simulated", **({} if runtime is None else {"runtime": runtime}))
    if store is None and config.ray_address not in (None, "local"):
        raise InvalidInputError("on a cluster, name a STORE that all its nodes share")
    with contextlib.ExitStack() as stack:
        folder = store or stack.enter_context(tempfile.TemporaryDirectory(prefix="mnemolog-simulation-"))
        db = stack.enter_context(Memory.create(folder, config, encoder=config.encoder or "lexical"))
        village, what_if, spread = Village(db, agents, seed), None, {}
        with progress.bar("Simulating", ticks) as show:
            for tick in range(ticks):
                show(f"Tick {tick + 1}; {len(village.hearings):,} have heard the rumour", tick)
                village.tick()
                if what_if is not None:
                    what_if.tick()
                elif tick + 1 == parted_at:
                    what_if = village.in_branch(db.branch(_BRANCH, at=db.checkpoint(_CHECKPOINT)))
                    what_if.retract_the_rumour()
            if plot and parted_at and what_if:
                spread = _plotted(plot, village, what_if, parted_at)
            show("Unlearning the rumour", ticks)
            lone_ms = [_lone_recall_ms(db.scope(village.names[n % agents])) for n in range(_LONE_RECALLS)]
            before, started = village.knowing_the_rumour(), time.perf_counter()
            report = village.retract_the_rumour()
            db.purge(report.audit_id)
            unlearn_seconds, after = time.perf_counter() - started, village.knowing_the_rumour()
        actors_bytes = sum(owner.process_bytes for owner in db.status().owners if config.runtime == "ray")
    totals = village.totals
    operations = totals.observations + totals.recalls + totals.beliefs
    rate = operations / sum(totals.tick_seconds)
    tick_p50, tick_p95 = np.percentile(totals.tick_seconds, [50, 95]).tolist()
    lone_p50, lone_p95 = np.percentile(lone_ms, [50, 95]).tolist()
    memory_bytes = peak_process_bytes() + actors_bytes
    document = {
        "runtime": config.runtime,
        "agents": agents,
        "ticks": ticks,
        "seed": seed,
        "recall_digest": village.recall_digest,
        "rumour": {
            "known_before": before,
            "believed_before": totals.beliefs,
            "known_after": after,
            "episodes_removed": report.episodes_removed,
            "seconds": unlearn_seconds,
        },
        **spread,
        "operations": operations,
        "operations_per_second": rate,
        "tick_seconds": {"p50": tick_p50, "p95": tick_p95},
        "recall_ms": {"p50": lone_p50, "p95": lone_p95},
        "peak_memory_bytes": memory_bytes,
    }
    summary = {
        "Run": f"{count(agents, 'agent')}, {count(ticks, 'tick')}, seed {seed}, {config.runtime} runtime",
        "Rumour": f"known to {before:,}, believed by {totals.beliefs:,}",
        "After one unlearn": f"known to {after:,}; {count(report.episodes_removed, 'episode')} "
        f"removed and purged in {unlearn_seconds:.1f} s",
        **({"Plot": f"{plot}, with a branch from tick {parted_at}"} if plot else {}),
        "Throughput": f"{rate:,.0f} operations/s",
        "A tick": f"p50 {tick_p50:.2f} s, p95 {tick_p95:.2f} s",
        "A lone recall": f"p50 {lone_p50:.1f} ms, p95 {lone_p95:.1f} ms",
        "Peak memory": decimal(memory_bytes) + (", with the partition actors" if actors_bytes else ""),
        "Digest of all recalls": village.recall_digest[:16],
    }
    failure = MnemologError(f"{count(after, 'agent')} still know the rumour") if after else None
    return Result(document, [summary], failure=failure)


def _parting_tick(plot: Path | None, branch_at: int | None, ticks: int) -> int | None:
    """The options of a plot are checked before the run, which may be long."""
    if plot is None:
        if branch_at is not None:
            raise InvalidInputError("--branch-at needs --plot")
        return None
    if plot.suffix.lower() != ".svg" or not plot.parent.is_dir():
        raise InvalidInputError(f"--plot takes an .svg file in a folder that exists, not {plot}")
    if branch_at is not None and branch_at > ticks:
        raise InvalidInputError(f"--branch-at {branch_at} lies past the last tick, {ticks}")
    return branch_at or (ticks + 1) // 2


def _plotted(plot: Path, village: Village, what_if: Village, parted_at: int) -> dict[str, object]:
    main, branch = village.reach_by_tick(), what_if.reach_by_tick()
    with files.writing(plot, files.PUBLIC) as file:
        file.write(spread_plot.draw(main, branch, parted_at, len(village.names)))
    lines = {"main": enumerate(main), "branch": enumerate(branch[parted_at:], parted_at)}
    return {
        "spread": {line: [{"tick": n, **one._asdict()} for n, one in rows] for line, rows in lines.items()}
    }


def _lone_recall_ms(agent: Memory) -> float:
    return agent.recall(RUMOUR_CUE).elapsed_ms
