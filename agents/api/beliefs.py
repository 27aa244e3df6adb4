"""Beliefs."""

from dataclasses import replace

from mnemolog.actors.requests import beliefs
from mnemolog.actors.requests.generic import Write
from mnemolog.api.handle import Handle, concept_ref, name_of
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import already_stored
from mnemolog.projections.mind import introspection
from mnemolog.projections.mind.belief_types import BY_RULES, Belief, BeliefRevision, Stance
from mnemolog.projections.semantic.graph import ConceptRef
from mnemolog.workers.consolidation.judge import judge
from mnemolog.workers.extraction.worker import CALLER


class BeliefMethods(Handle):
    def assert_belief(self, belief: Belief | str) -> int:
        """Hold a belief, with its confidence as the prior. Asserting a claim again sets a new prior."""
        assertion = assertion_of(self._client, belief, now := self._client.connection.now())
        return self._client.ask(Write(beliefs.assert_belief, (assertion,), {}), now)

    def revise_belief(
        self, id: int, new_evidence: int, stance: Stance | str | None = None
    ) -> beliefs.RevisionReport:
        """Weigh an episode against a belief. Without a `stance`, the LLM judges it, or else rules do."""
        client, llm = self._client, self._client.connection.config.llm
        belief, episode = (
            checks.identifier(id, "the belief id"),
            checks.identifier(new_evidence, "new_evidence"),
        )
        if stance is not None:
            verdict, by, model = checks.member(stance, "stance", Stance), CALLER, None
        else:
            claim, text, speaker, verdict = client.read_caught_up(beliefs.case, belief, episode)
            by, model = BY_RULES, None
            if llm is not None:
                verdict, by, model = Stance(judge(llm, claim, text, speaker)), "llm", llm.model
        event = client.write(beliefs.revise, belief, episode, verdict, by, model)
        with already_stored("the revision"):
            return client.read(beliefs.revision_report, belief, event)

    def withdraw_belief(self, id: int, reason: str) -> None:
        """Stop holding a belief. Its history stays; `unlearn` removes that too."""
        self._client.write(
            beliefs.withdraw, checks.identifier(id, "the belief id"), checks.label(reason, "reason")
        )

    def get_belief(self, id: int) -> Belief | None:
        """The belief with this id, or None if this scope has none."""
        return self._client.read_caught_up(beliefs.get, checks.identifier(id, "the belief id"))

    def belief_history(self, id: int) -> list[BeliefRevision]:
        """A belief's revisions since it was first held, oldest first."""
        return self._client.read_caught_up(beliefs.history, checks.identifier(id, "the belief id"))

    def what_do_i_believe(
        self, about: ConceptRef | None = None, *, include_withdrawn: bool = False
    ) -> list[Belief]:
        """The beliefs that name a concept, or all of them, surest first."""
        concept = None if about is None else concept_ref(about)
        return self._client.read_caught_up(
            introspection.what_do_i_believe, concept, checks.flag(include_withdrawn, "include_withdrawn")
        )


def assertion_of(client: ScopeClient, belief: object, now: int) -> beliefs.Assertion:
    """From `assert_belief`'s argument."""
    given = Belief(belief) if isinstance(belief, str) else checks.instance(belief, "belief", Belief)
    return beliefs.Assertion.of(replace(given, subject=name_of(client, given.subject)), now)
