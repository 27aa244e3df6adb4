"""`Memory.admin`: how the store is set up, and the operator's views of erasure across all scopes."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from mnemolog.actors.config import Config
from mnemolog.actors.requests.erasure import audits
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks, times
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.operations.erasure import holds
from mnemolog.operations.erasure.reports import UnlearnReport, report_of
from mnemolog.operations.files import FilePath
from mnemolog.operations.history import erasures


@dataclass(frozen=True, slots=True)
class StoreInfo:
    """A store, and a handle's connection to it. `config` has the options that the handle was opened with."""

    location: str
    id: str
    format_version: int
    partitions: int
    config: Config
    is_open: bool


@dataclass(frozen=True, slots=True)
class PurgePlan:
    """What a purge would do now."""

    unlearns: list[UnlearnReport]  # those that it would purge
    unmatched: list[int]  # those asked for that matched nothing, so that only their target is erased
    other_clocks: dict[int, str]  # hidden unlearns that are never due on this handle's clock, with theirs
    held: dict[int, list[int]] = field(default_factory=dict)  # those that it would leave, with the holds' ids


class Admin:
    """An operator's calls. They cover the whole store, whichever scope the handle is on."""

    def __init__(self, client: ScopeClient) -> None:
        self._client = client

    def info(self) -> StoreInfo:
        """The store's location and layout, and the handle's options. It works on a closed handle too."""
        connection = self._client.connection
        store, config = connection.store, connection.config
        return StoreInfo(
            store.storage.location, store.id, store.format, store.partitions, config, connection.is_open
        )

    def policy(self) -> Config:
        """The handle's options, with the store's present value for each option that the store keeps."""
        return self._client.connection.policy()

    def skip_timed_consolidation(self) -> None:
        """Let writes through this `open` schedule no consolidation. The policy is unchanged."""
        self._client.connection.timed_consolidation = False

    def now(self) -> datetime:
        """The time on the handle's clock."""
        return times.to_datetime(self._client.connection.now())

    def unlearns(self) -> list[UnlearnReport]:
        """Every scope's unlearns, oldest first."""
        return list(map(report_of, self._client.connection.control().audits.values()))

    def plan_purge(self, audit_id: int | None = None) -> PurgePlan:
        """A dry run of `purge`, or of `purge_due` if no id is given."""
        connection = self._client.connection
        connection.require_main_line("a purge")
        control, now, clock = connection.control(), connection.now(), connection.clock_kind
        every = control.audits.values()
        if audit_id is None:
            asked = [audit for audit in every if audit.is_due(now, clock)]
        else:
            asked = [audits.find(control, checks.identifier(audit_id, "audit_id"), None)]
            if asked[0].status == "restored":
                raise InvalidInputError(
                    f"unlearn {audit_id} was restored; unlearn the data again to purge it"
                )
            holds.require_none(self._client, control, asked[0])
        held = {
            audit.id: [hold.id for hold in found]
            for audit in (asked if audit_id is None else ())
            if (found := holds.blocking(self._client, control, audit))
        }
        return PurgePlan(
            [report_of(audit) for audit in asked if audit.status != "purged" and audit.id not in held],
            [audit.id for audit in asked if not audit.has_matched],
            {one.id: one.event.clock for one in every if one.status == "hidden" and one.event.clock != clock},
            held,
        )

    def plan_erasures(self, original: FilePath, *, public_key: FilePath | None = None) -> list[UnlearnReport]:
        """A dry run of `apply_erasures`: the original's unlearns that this copy has yet to apply."""
        return erasures.Erasures(self._client, original, public_key).unapplied()

    def plan_branch_drops(self, original: FilePath, *, public_key: FilePath | None = None) -> list[str]:
        """The branches that `apply_erasures` would drop from this copy, since the original has."""
        return erasures.Erasures(self._client, original, public_key).undropped()
