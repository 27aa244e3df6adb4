"""Finding a person or a topic, and exporting or erasing what was reviewed."""

from collections.abc import Sequence

from mnemolog.api.erasure import Scopes, scope_ids
from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.operations.erasure import coordinator
from mnemolog.operations.privacy.review import Finding, Found
from mnemolog.projections.erasure.targets import UnlearnTarget


class RequestMethods(Handle):
    def find(self, person: str, *, scopes: Scopes = None) -> Found:
        """What is certainly about a person, and what may be. It looks in every scope, or in `scopes`."""
        named: Sequence[str] | None = None if scopes is None or scopes == "all" else scopes
        plan = coordinator.plan(
            self._client,
            UnlearnTarget.concept(checks.label(person, "person")),
            scope_ids(self._client, "all" if named is None else named),
        )
        certain, possible = (
            [Finding(c.id, c.scope, c.excerpt or "", c.why, c.kind) for c in part if c.action != "recompute"]
            for part in (plan.changes, plan.left)
        )
        return Found(person=person, scopes=named and list(named), certain=certain, possible=possible)
