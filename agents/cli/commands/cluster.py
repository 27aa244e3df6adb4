"""Commands for running a store on a cluster."""

import contextlib
from typing import Annotated

import pyarrow.csv
import typer
from rich.filesize import decimal

from mnemolog import Config, StoreStatus, warming
from mnemolog.actors.engine.status import store_status
from mnemolog.cli import progress, views
from mnemolog.cli.commands.history import lines_left_out
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.eventlog.store import Store
from mnemolog.operations import files

_FAILURES_SHOWN = 20
_Address = Annotated[
    str | None,
    typer.Option("--ray-address", metavar="ADDRESS", help="The cluster to ask, such as HOST:6379 or auto."),
]


def warm(common: Common, address: _Address = None) -> Result:
    """Compile the kernels and fetch the encoder's model, here or on every node of a cluster.

    Without it, a large scope's first calls after installing wait for the compiler, and small ones are slower.

    \b
    Examples:
      mnemolog warm
      mnemolog warm --ray-address auto --encoder lexical
    """
    config, nodes = _config(common, address), []
    with progress.bar("Warming"):
        if config.ray_address in (None, "local"):
            warming.warm(config.encoder, config.device)
        else:
            from mnemolog.actors.runtimes.ray_start import ensure_ray
            from mnemolog.actors.runtimes.ray_tasks import on_every_node

            ensure_ray(config.ray_address)
            device = "cpu" if config.device == "auto" else config.device  # the tasks reserve no GPU
            nodes = on_every_node(warming.warm, config.encoder, device)
    return Result({"nodes": nodes}, [f"Warmed {count(len(nodes), 'node') if nodes else 'this machine'}."])


def _config(common: Common, address: str | None) -> Config:
    return common.config(**({} if address is None else {"runtime": "ray", "ray_address": address}))


def status(common: Common, store: StoreArgument, address: _Address = None) -> Result:
    """Show the logs' heads and, on a cluster, the owners, their lag and their failed jobs.

    It starts no actor. For the work that waits in a store that is not running, see 'mnemolog stats'.

    \b
    Examples:
      mnemolog status ./memory
      mnemolog status s3://bucket/memory --ray-address auto --json
    """
    config = _config(common, address)
    whole = bare_store(store, common)
    if config.ray_address not in (None, "local"):
        found = _on_cluster(whole, config.ray_address, config.actor_timeout.total_seconds())
    else:
        found = store_status(whole, [], {})
    nobody = (
        "No cluster was asked; see --ray-address." if config.ray_address is None else "No actor is running."
    )
    heads = views.Rows(["Log", "Events"], list(found.heads.items()))
    silent = sum(not owner.answering for owner in found.owners)
    warnings = [f"no answer from {count(silent, 'owner')}"] if silent else []
    warnings += [owner.problem for owner in found.owners if owner.answering and owner.problem]
    warnings += found.avoided_hosts.values()
    return Result(
        found,
        [{"Store": found.location, "Id": found.store_id}, "", heads, "", *(_described(found) or [nobody])],
        warning="; ".join(dict.fromkeys(warnings)) or None,
    )


def _on_cluster(store: Store, address: str | None, seconds: float) -> StoreStatus:
    from mnemolog.actors.runtimes.ray_start import ensure_ray
    from mnemolog.actors.runtimes.ray_status import avoided_hosts_of, owners_of

    ensure_ray(address)
    return store_status(store, owners_of(store, seconds), avoided_hosts_of(store))


def _described(status: StoreStatus) -> list[views.Part]:
    if not (owners := status.owners):
        return []
    rows = [
        (
            owner.name,
            owner.host,
            owner.pid,
            " ".join(map(str, owner.partitions)),
            owner.scopes_loaded,
            f"{decimal(owner.memory_bytes)} of {decimal(owner.memory_budget)}",
            ", ".join(f"{job} {episodes:,}" for job, episodes in owner.lag.items() if episodes) or "none",
            len(owner.failed),
        )
        if owner.answering
        else (owner.name, owner.host, "no answer", *[None] * 5)
        for owner in owners
    ]
    parts: list[views.Part] = [
        views.Rows(["Owner", "Host", "Pid", "Partitions", "Scopes", "Memory", "Worker lag", "Failed"], rows)
    ]
    if replaced := [(owner.name, owner.replaced) for owner in owners if owner.replaced]:
        parts += ["", views.Rows(["Owner", "Last replaced because"], replaced)]
    if status.avoided_hosts:
        parts += ["", views.Rows(["Avoided host", "Because"], list(status.avoided_hosts.items()))]
    if failed := [(job.job, job.episode_id, job.attempts, job.error) for one in owners for job in one.failed]:
        parts += ["", views.Rows(["Failed job", "Episode", "Attempts", "Error"], failed[:_FAILURES_SHOWN])]
    return parts


def repartition(
    common: Common,
    store: StoreArgument,
    destination: Annotated[str, typer.Argument(metavar="NEW_STORE", help="Where the copy goes.")],
    partitions: Annotated[int, typer.Option(metavar="N", help="How many partitions the copy has.")],
    ids: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each event's old and new id here, as CSV.")
    ] = None,
) -> Result:
    """Copy a store into a new one with another number of partitions.

    Ids change. Unlearned content is left out. Stop the writers first.

    \b
    Examples:
      mnemolog repartition ./memory ./memory-64 --partitions 64 --ids ids.csv
    """
    with opened(store, common, workers=True) as memory, contextlib.ExitStack() as stack:
        if ids is not None:
            path = files.outside(bare_store(store, common), ids, "the list of ids")
            listing = stack.enter_context(files.writing(path, files.PRIVATE))
        with progress.bar("Copying"):
            report = memory.repartition(destination, partitions)
        if ids is not None:
            pyarrow.csv.write_csv(report.ids, listing)
        warning = lines_left_out(memory)
    summary = (
        f"Copied {count(report.events, 'event')} to {report.location}, in {count(partitions, 'partition')}."
    )
    return Result(
        {name: getattr(report, name) for name in ("location", "events", "erased_events")}, [summary], warning
    )
