"""Legal holds, retention rules, blocked names and the audit trail."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal

from mnemolog.actors.requests.erasure.rules import Record, RecordRelease
from mnemolog.api.erasure import Scopes, scope_ids
from mnemolog.api.handle import Handle
from mnemolog.client import settings
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import backends, checks, events, times
from mnemolog.eventlog.errors import InvalidInputError, already_stored
from mnemolog.operations.erasure import holds
from mnemolog.operations.privacy import retention, rules, trail
from mnemolog.operations.privacy.retention import RetentionReport
from mnemolog.operations.privacy.rules import Block, FlaggedWrite, Hold, RetentionRule, Rule
from mnemolog.operations.privacy.trail import AuditEntry
from mnemolog.projections.erasure import blocked_names
from mnemolog.projections.erasure.targets import UnlearnTarget

_LONGEST_AGE = timedelta(days=36_500)


class RuleMethods(Handle):
    def hold(self, target: UnlearnTarget, reason: str, *, scopes: Scopes = None) -> Hold:
        """Refuse every purge that would remove what the target selects, now or later, until `release`.

        It covers every scope, or `scopes`; `UnlearnTarget.scope()` without them means this handle's.
        `reason` stays in the audit trail for ever, and the target for as long as the hold.
        """
        target, reason = checks.instance(target, "target", UnlearnTarget), checks.label(reason, "reason")
        self._client.connection.require_main_line("a hold")
        self._client.connection.require_writable()
        if target.kind == "concept":
            target = UnlearnTarget.concept(self._name_of(target.value))
        own = target.kind == "scope" and scopes is None
        where = [self._client.scope_id] if own else _rule_scopes(self._client, scopes)
        hold: Hold = self._rule(holds.place(self._client, target, where, reason))
        return hold

    def retain(
        self,
        max_age: timedelta | str,
        reason: str,
        *,
        scopes: Scopes = None,
        source: str | None = None,
        age_from: Literal["stored", "at"] = "stored",
        purge: bool = False,
    ) -> RetentionRule:
        """Unlearn, in the background, whatever is older than `max_age`: a timedelta, or text such as "90d".

        Age counts from when an item was stored; with `age_from="at"`, an episode's own time counts too.
        With `purge` the bytes go at once, and not when the window for restoring ends.
        """
        rule: RetentionRule = self._record(*self._retention(max_age, reason, scopes, source, age_from, purge))
        return rule

    def plan_retention(
        self,
        max_age: timedelta | str,
        *,
        scopes: Scopes = None,
        source: str | None = None,
        age_from: Literal["stored", "at"] = "stored",
    ) -> RetentionReport:
        """A dry run of `retain`: how much such a rule would unlearn now."""
        return retention.plan(
            self._client, *self._retention(max_age, "plan", scopes, source, age_from, False)
        )

    def apply_retention(self, *, dry_run: bool = False) -> list[RetentionReport]:
        """Apply every retention rule now. What a hold covers is left as it is."""
        connection = self._client.connection
        connection.require_main_line("retention")
        if not checks.flag(dry_run, "dry_run"):
            connection.require_writable()
        return retention.apply(self._client, connection.control().in_force(events.RetentionSet), dry_run)

    def block(
        self,
        names: Sequence[str],
        reason: str,
        *,
        action: Literal["refuse", "flag"] = "refuse",
        scopes: Scopes = None,
    ) -> Block:
        """Refuse, or flag, later writes that have one of these names in any field.

        The store keeps a keyed hash of each. Whoever can read the store can test a guess against it.
        """
        block: Block = self._record(*checked_block(self._client, names, reason, action, scopes))
        return block

    def flagged(self) -> list[FlaggedWrite]:
        """The writes that a block has flagged and that are not unlearned, oldest first."""
        return rules.flagged(self._client)

    def release(self, rule_id: int, reason: str | None = None) -> Rule:
        """End a hold, a retention rule or a block, and erase its target. Held purges may then go on."""
        rule_id, reason = checks.identifier(rule_id, "rule_id"), checks.optional_label(reason, "reason")
        self._client.connection.require_writable()
        self._client.connection.require_main_line("a rule")
        backends.require_erasable(self._client.connection.store.storage)
        self._client.ask(RecordRelease(rule_id, reason))
        rule: Rule = self._rule(rule_id)
        return rule

    def rules(self, *, released: bool = False) -> list[Rule]:
        """The holds, retention rules and blocks in force, oldest first; with `released`, all there were."""
        released, every = checks.flag(released, "released"), self._client.connection.control().rules.values()
        return rules.described(self._client, [one for one in every if released or one.released_at is None])

    def trail(self) -> list[AuditEntry]:
        """Who unlearned, restored, purged, exported or copied, and who made or ended a rule; oldest first."""
        return trail.read(self._client.connection.present)

    def _retention(
        self, max_age: object, reason: str, scopes: Scopes, source: str | None, age_from: str, purge: bool
    ) -> tuple[events.RetentionSet, dict[str, str | None]]:
        """A retention rule's checked event, and its target."""
        connection = self._client.connection
        connection.require_main_line("retention")
        event = events.RetentionSet(
            max_age=_age_micros(max_age),
            age_from=_one_of(age_from, "age_from", "stored", "at"),
            purge=checks.flag(purge, "purge"),
            clock=connection.clock_kind,
            reason=checks.label(reason, "reason"),
            scopes=_rule_scopes(self._client, scopes),
            principal=connection.config.principal,
        )
        return event, {"source": checks.optional_label(source, "source")}

    def _record(self, event: events.Event, target_value: Any) -> Any:
        self._client.connection.require_writable()
        return self._rule(self._client.ask(Record(event, target_value)))

    def _rule(self, rule_id: int) -> Any:
        with already_stored(f"rule {rule_id}"):
            return rules.described(self._client, [self._client.connection.control().rules[rule_id]])[0]


def checked_block(
    client: ScopeClient, names: Sequence[str], reason: str, action: str, scopes: Scopes
) -> tuple[events.NamesBlocked, list[tuple[int, str]]]:
    """A block's event, and its hashes."""
    client.connection.require_main_line("a block")
    if not (names := checks.labels(names, "names", "a name to block")):
        raise InvalidInputError("names is empty")
    event = events.NamesBlocked(
        action=_one_of(action, "a block's action", "refuse", "flag"),
        reason=checks.label(reason, "reason"),
        scopes=_rule_scopes(client, scopes),
        principal=client.connection.config.principal,
    )
    return event, blocked_names.hashed(client.connection.open_store, names)


def _rule_scopes(client: ScopeClient, scopes: Scopes) -> list[str] | None:
    everywhere = scopes is None or (isinstance(scopes, str) and scopes == "all")
    return None if everywhere else scope_ids(client, scopes or [])


def _age_micros(max_age: object) -> int:
    """A bare 90 may mean days, and "6m" months. To guess wrong would unlearn nearly everything."""
    text = max_age.strip() if isinstance(max_age, str) else ""
    try:
        age = settings.duration(text) if text.endswith(("s", "h", "d")) else max_age
    except OverflowError:
        age = timedelta.max
    if not isinstance(age, timedelta):
        raise InvalidInputError(
            f"max_age {max_age!r:.40} needs a unit of days, hours or seconds, as in 90d, 12h or 600s"
        )
    if not timedelta(seconds=1) <= age <= _LONGEST_AGE:
        raise InvalidInputError("max_age must be from 1 second to 100 years")
    return times.duration_micros(age)


def _one_of(value: object, name: str, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidInputError(f"{name} must be {' or '.join(map(repr, choices))}")
    return value
