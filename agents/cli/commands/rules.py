"""Legal holds, retention rules and blocked names; and who did what."""

from datetime import timedelta
from typing import Annotated, Any

import typer

from mnemolog import Block, Hold, InvalidInputError, RetentionReport, RetentionRule, Rule
from mnemolog.cli import consent, progress, targets, views
from mnemolog.cli.opening import opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count

_REASON = typer.Option("--reason", metavar="TEXT", help="Kept for ever, so leave the data out of it.")


def hold(
    common: Common,
    store: StoreArgument,
    reason: Annotated[str, _REASON],
    everything: targets.EverythingOption = False,
    all_scopes: Annotated[
        bool, typer.Option("--all-scopes", help="With --everything: the whole store.")
    ] = False,
    **flags: list[Any] | None,
) -> Result:
    """Place a legal hold. All scopes, unless --scope.

    What it covers, now or later, can be unlearned but not purged.

    \b
    Examples:
      mnemolog privacy hold ./memory --source legal --reason "case 4"
      mnemolog privacy hold ./memory --everything --scope ana --reason "case 5"
    """
    target, scopes = targets.chosen(flags, everything), targets.scopes(common, all_scopes) or _scopes(common)
    if everything and scopes is None:
        raise InvalidInputError("--everything needs --scope or --all-scopes")
    with opened(store, common) as memory:
        placed = memory.privacy.hold(target, reason, scopes=scopes)
        unmatched = "nothing matches the hold yet"
        if memory.history.branches():
            unmatched = (
                "nothing on the main line matches the hold yet; what it covers in branches is not counted"
            )
    late = [
        f"the purge of unlearn {one} had started, and cannot be stopped" for one in placed.purges_under_way
    ]
    return Result(
        placed,
        [f"Placed hold {placed.id} on {count(placed.events_held, 'event')}."],
        None if placed.events_held else unmatched,
        remarks=late,
    )


targets.declare(hold)


def retain(
    common: Common,
    store: StoreArgument,
    max_age: Annotated[str, typer.Argument(metavar="MAX_AGE", help="Such as 90d or 12h.")],
    reason: Annotated[str | None, _REASON] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only what has this source.")] = None,
    own_time: Annotated[
        bool, typer.Option("--own-time", help="An episode's age counts from its --at too.")
    ] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Remove the bytes at once. Cannot be undone.")
    ] = False,
    dry_run: consent.DryRunOption = False,
    yes: consent.YesOption = False,
) -> Result:
    """Make a retention rule. All scopes, unless --scope.

    Any process that keeps the store open then unlearns what is older. So does apply-retention.

    \b
    Examples:
      mnemolog privacy retain ./memory 90d --source chat --dry-run
      mnemolog privacy retain ./memory 90d --source chat --reason "policy 3"
    """
    which: dict[str, Any] = {"scopes": _scopes(common), "source": source}
    which["age_from"] = "at" if own_time else "stored"
    with opened(store, common) as memory:
        plan = memory.privacy.plan_retention(max_age, **which)
        found = f"{count(plan.expired, 'item')} would go now{_held(plan)}."
        if dry_run:
            return Result(plan, [f"{found} Nothing was changed."])
        if reason is None:
            raise InvalidInputError("--reason is required, for the audit record")
        if purge:
            consent.require(yes, lambda: [f"Whatever gets older than {max_age} will be purged. {found}"])
        rule = memory.privacy.retain(max_age, reason, purge=purge, **which)
    return Result(rule, [f"Made retention rule {rule.id}. {found}"])


def apply_retention(common: Common, store: StoreArgument, dry_run: consent.DryRunOption = False) -> Result:
    """Apply the retention rules now.

    \b
    Example:
      mnemolog privacy apply-retention ./memory && mnemolog purge ./memory --due --yes
    """
    _require_whole_store(common)
    with opened(store, common) as memory, progress.bar("Applying"):
        reports = memory.privacy.apply_retention(dry_run=dry_run)
    lines: list[views.Part] = []
    for one in reports:
        outcome = f"{'would unlearn' if dry_run else 'unlearned'} {count(one.expired, 'item')}{_held(one)}."
        audits = "".join(f" Audit id {report.audit_id} is {report.status}." for report in one.unlearns)
        lines.append(f"Rule {one.rule_id} {'was made on another clock.' if one.skipped else outcome}{audits}")
    return Result({"rules": reports}, lines or ["There is no retention rule."])


def block(
    common: Common,
    store: StoreArgument,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Names, addresses or numbers.")],
    reason: Annotated[str, _REASON],
    flag: Annotated[
        bool, typer.Option("--flag", help="Store such writes, and list them for review.")
    ] = False,
) -> Result:
    """Refuse later writes that have a name. All scopes, unless --scope.

    The store keeps a keyed hash of each name. Whoever can read the store can test a guess against it.

    \b
    Example:
      mnemolog privacy block ./memory "Marta Kowalska" marta@example.com --reason "request 17"
    """
    with opened(store, common) as memory:
        made = memory.privacy.block(
            names, reason, action="flag" if flag else "refuse", scopes=_scopes(common)
        )
    return Result(
        made, [f"Made block {made.id}, of {count(len(names), 'name')}. What is stored already stays."]
    )


def flagged(common: Common, store: StoreArgument) -> Result:
    """List the writes that a block flagged. All scopes, unless --scope.

    \b
    Example:
      mnemolog privacy flagged ./memory
    """
    with opened(store, common) as memory:
        found = [one for one in memory.privacy.flagged() if common.scope in (None, one.scope)]
    rows = [(one.id, one.scope, one.at, one.block_id, one.kind, one.text) for one in found]
    table = views.Rows(["Id", "Scope", "Stored", "Block", "Kind", "Text"], rows)
    return Result({"flagged": found}, [table if rows else "Nothing is flagged."])


def rules(
    common: Common,
    store: StoreArgument,
    released: Annotated[bool, typer.Option("--released", help="Also those that have ended.")] = False,
) -> Result:
    """List the holds, retention rules and blocks.

    \b
    Example:
      mnemolog privacy rules ./memory
    """
    _require_whole_store(common)
    with opened(store, common) as memory:
        found = memory.privacy.rules(released=released)
    rows = [
        (r.id, r.kind, _terms(r), ", ".join(r.scopes or ["all"]), r.at, r.principal, r.reason, r.released_at)
        for r in found
    ]
    table = views.Rows(["Id", "Kind", "Terms", "Scopes", "Made", "By", "Reason", "Released"], rows)
    return Result({"rules": found}, [table if rows else "There are no rules."])


def release(
    common: Common,
    store: StoreArgument,
    rule_id: Annotated[int, typer.Argument(metavar="ID", help="As listed by rules.")],
    reason: Annotated[str | None, _REASON] = None,
) -> Result:
    """End a hold, a retention rule or a block.

    What a hold kept past its window is purged with the next unlearns that are due.

    \b
    Example:
      mnemolog privacy release ./memory 30000 --reason "case closed"
    """
    with opened(store, common) as memory:
        rule = memory.privacy.release(rule_id, reason)
    return Result(rule, [f"Released {rule.kind} {rule.id}."])


def trail(common: Common, store: StoreArgument) -> Result:
    """List who unlearned, restored, purged, exported, copied or made a rule.

    A command acts as the principal that MNEMOLOG_PRINCIPAL or --set principal=NAME gives.

    \b
    Example:
      mnemolog privacy trail ./memory --json
    """
    _require_whole_store(common)
    with opened(store, common) as memory:
        found = memory.privacy.trail()
    rows = [(one.id, one.at, one.action, one.about, one.principal, one.reason) for one in found]
    table = views.Rows(["Id", "When", "Action", "Of", "By", "Reason"], rows)
    return Result({"trail": found}, [table if rows else "The trail is empty."])


def _scopes(common: Common) -> list[str] | None:
    return None if common.scope is None else [common.scope]


def _require_whole_store(common: Common) -> None:
    if common.scope is not None:
        raise InvalidInputError("this command covers the whole store, so it takes no --scope")


def _held(report: RetentionReport) -> str:
    return f", leaving {report.held:,} under a legal hold" if report.held else ""


def _terms(rule: Rule) -> str:
    match rule:
        case Hold() if rule.target is None or rule.target_kind == "scope":
            return rule.target_kind
        case Hold() if rule.target is not None:
            return f"{rule.target_kind} {rule.target.value}"
        case RetentionRule():
            days = rule.max_age / timedelta(days=1)
            terms = [f"{days:g}d" if days >= 1 else f"{rule.max_age.total_seconds():g}s"]
            terms += [f"source {rule.source}"] * (rule.source is not None)
            return ", ".join(terms + ["own time"] * (rule.age_from == "at") + ["purge"] * rule.purge)
        case Block():
            return rule.action
    raise AssertionError(rule.kind)
