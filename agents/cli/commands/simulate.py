"""The `simulate` command."""

import contextlib
import tempfile
import time
from typing import Annotated

import numpy as np
import typer
from rich.filesize import decimal

from mnemolog import InvalidInputError, Memory, MnemologError
from mnemolog.actors.engine.status import peak_process_bytes
from mnemolog.cli import progress
from mnemolog.cli.options import Common
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.simulation import RUMOUR_CUE, Village, VirtualClock

_LONE_RECALLS = 200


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
) -> Result:
    """Simulate agents who spread a rumour, then unlearn its source.

    The encoder is lexical unless another is named. The command fails if any agent still knows the rumour.

    \b
    Examples:
      mnemolog simulate
      mnemolog simulate --agents 10000 --runtime ray
      mnemolog simulate ./village --agents 200 --seed 7 --set memory_budget=4MB
    """
    clock = VirtualClock()
    config = common.config(clock=clock, **({} if runtime is None else {"runtime": runtime}))
    if store is None and config.ray_address not in (None, "local"):
        raise InvalidInputError("on a cluster, name a STORE that all its nodes share")
    with contextlib.ExitStack() as stack:
        folder = store or stack.enter_context(tempfile.TemporaryDirectory(prefix="mnemolog-simulation-"))
        db = stack.enter_context(Memory.create(folder, config, encoder=config.encoder or "lexical"))
        village = Village(db, clock, agents, seed)
        with progress.bar("Simulating", ticks) as show:
            for tick in range(ticks):
                show(f"Tick {tick + 1}; {len(village.hearings):,} have heard the rumour", tick)
                village.tick()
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
        "Throughput": f"{rate:,.0f} operations/s",
        "A tick": f"p50 {tick_p50:.2f} s, p95 {tick_p95:.2f} s",
        "A lone recall": f"p50 {lone_p50:.1f} ms, p95 {lone_p95:.1f} ms",
        "Peak memory": decimal(memory_bytes) + (", with the partition actors" if actors_bytes else ""),
        "Digest of all recalls": village.recall_digest[:16],
    }
    failure = MnemologError(f"{count(after, 'agent')} still know the rumour") if after else None
    return Result(document, [summary], failure=failure)


def _lone_recall_ms(agent: Memory) -> float:
    return agent.recall(RUMOUR_CUE).elapsed_ms
