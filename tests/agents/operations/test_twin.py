"""Unlearning is exact: afterwards all derived state equals that of a twin that was never told.

A command is *secret* if its source or subject is "leak", or it rests on nothing but secrets. The twin gets
the others.
"""

import os
import shutil
import tempfile

import numpy as np
import pytest
from clocks import Clock
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from twins import PEOPLE, both, derived_state

from mnemolog import (
    Belief,
    ExecutionTrace,
    FieldSchema,
    Goal,
    GoalPatch,
    Memory,
    MetadataSchema,
    Procedure,
    Provenance,
    SchemaMigration,
    SensoryFrame,
    UnlearnTarget,
)
from mnemolog.projections import ledger
from mnemolog.projections.mind.self_vector import SelfVector
from mnemolog.projections.search.keywords import KeywordIndex

LEAK = "leak"
people, secrets, picks = st.sampled_from(PEOPLE), st.booleans(), st.lists(st.integers(0, 99), max_size=3)
texts = st.builds(
    str.format,
    st.sampled_from(
        [
            *["{} likes tea."] * 3,
            *["{} doesn't like tea.", "{} lives in Porto.", "{} lives in Quito.", "I think {} likes figs."],
            *["{}, also known as Kit, took the ferry.", "Kit likes tea. Ask {}.", "Was the fog bad, {}?"],
        ]
    ),
    st.sampled_from([*PEOPLE, "Ines", "Ines"]),
)


def source(secret):
    return LEAK if secret else "chat"


def chosen(pairs, numbers, scope=0):
    pool = [pair for pair in pairs if scope in (None, pair.scope)]
    return list({id(p): p for p in (pool[n % len(pool)] for n in numbers if pool)}.values())


def told_ids(pairs):
    return [pair.told for pair in pairs]


def twin_ids(pairs):
    return [pair.twin for pair in pairs if not pair.secret]


class Twins(RuleBasedStateMachine):
    encoder = "lexical"

    def __init__(self):
        super().__init__()
        self.folder, self.clock = tempfile.mkdtemp(), Clock()
        self.episodes, self.beliefs, self.goals, self.procedures = [], [], [], []
        self.frames = 0
        self.open()

    def open(self):
        options = {"encoder": self.encoder, "clock": self.clock, "partitions": 2, "track_access": False}
        options |= {
            "consolidation_min_evidence": 2,
            "belief_promotion_threshold": 3,
            "compact_after_segments": 8,
        }
        self.told, self.twin = (Memory.open(f"{self.folder}/{name}", scope="0", **options) for name in "ab")

    def teardown(self):
        try:
            self.forget("purge", as_a_person=len(self.episodes) % 2)
        finally:
            self.told.close()
            self.twin.close()
            shutil.rmtree(self.folder)

    def do(self, command, secret, keep=None, scope=0):
        """`command(db, ids)`, where `ids` turns pairs into that store's ids."""
        twin = None if secret else lambda: command(self.twin.scope(str(scope)), twin_ids)
        pair = both(lambda: command(self.told.scope(str(scope)), told_ids), twin, scope)
        if pair is not None and keep is not None:
            keep.append(pair)

    @initialize(opening=st.lists(st.tuples(texts, secrets), min_size=4, max_size=8))
    def start(self, opening):
        for text, secret in opening:
            self.observe(text, secret, "Ines", [], 0)

    @rule(
        text=texts,
        secret=secrets,
        speaker=people,
        parents=st.just([]) | picks,
        scope=st.sampled_from([0, 0, 1]),
    )
    def observe(self, text, secret, speaker, parents, scope):
        parents = chosen(self.episodes, parents, scope=None)
        fields = {"source": source(secret), "speaker": speaker, "session": "s1"}
        fields |= {"importance": 0.9, "tags": ["red"]} if speaker == "Otto" else {}
        fields |= {"source": "chat", "subjects": [LEAK if secret else "Kit"]} if speaker == "Ines" else {}
        secret = secret or any(pair.secret for pair in parents)
        self.do(
            lambda db, ids: db.observe(text, derived_from=ids(parents), **fields),
            secret,
            self.episodes,
            scope,
        )

    @rule(batch=st.lists(st.tuples(texts, secrets), min_size=1, max_size=4))
    def observe_in_the_background(self, batch):
        """The secret padding makes this too large to extract at once, which the twin's is not."""
        items = [{"text": text, "source": source(secret)} for text, secret in batch]
        self.told.observe_many(
            [*items, {"text": "fog " * 9000 if self.encoder == "lexical" else "fog", "source": LEAK}]
        )
        self.twin.observe_many([item for item in items if item["source"] != LEAK])

    @rule(pair=st.lists(st.integers(0, 99), min_size=2, max_size=2))
    def supersede(self, pair):
        if len(pair := chosen(self.episodes, pair)) == 2:
            self.do(lambda db, ids: db.supersede(*ids(pair)) or 0, any(one.secret for one in pair))

    @rule(
        name=people,
        fact=st.sampled_from(
            [("lives_in", "Porto"), ("lives_in", "Quito"), ("likes", "tea"), ("not_likes", "tea")]
        ),
        year=st.integers(2023, 2026),
        cited=picks,
        secret=secrets,
    )
    def learn(self, name, fact, year, cited, secret):
        cited, fields = (
            chosen(self.episodes, cited),
            {"valid_from": f"{year}-01-01"}
            | ({"source": source(secret)} if year % 2 else {"subjects": [source(secret)]}),
        )
        secret = secret or (cited and not twin_ids(cited))
        self.do(lambda db, ids: db.learn(name, *fact, source_episodes=ids(cited), **fields), secret)

    @rule(
        number=st.integers(0, 10**6),
        name=people,
        prior=st.sampled_from([0.55, 0.9]),
        cited=picks,
        secret=secrets,
    )
    def assert_belief(self, number, name, prior, cited, secret):
        cited, origin = chosen(self.episodes, cited), Provenance(source(secret))
        claim = f"{name} likes blend {len(self.beliefs)}{number}"
        secret = secret or (cited and not twin_ids(cited))
        self.do(
            lambda db, ids: db.assert_belief(Belief(claim, prior, evidence=ids(cited), provenance=origin)),
            secret,
            self.beliefs,
        )

    @precondition(lambda self: self.beliefs and chosen(self.episodes, [0]))
    @rule(
        belief=st.integers(0, 99),
        episode=st.integers(0, 99),
        stance=st.sampled_from(["supports", "contradicts", None]),
    )
    def revise_belief(self, belief, episode, stance):
        pairs = chosen(self.beliefs, [belief]) + chosen(self.episodes, [episode])
        self.do(lambda db, ids: db.revise_belief(*ids(pairs), stance), any(pair.secret for pair in pairs))

    @precondition(lambda self: self.beliefs)
    @rule(belief=st.integers(0, 99))
    def withdraw_belief(self, belief):
        pairs = chosen(self.beliefs, [belief])
        self.do(lambda db, ids: db.withdraw_belief(*ids(pairs), "no longer") or 0, pairs[0].secret)

    @rule(parent=picks, secret=secrets, topic=st.sampled_from(["buy tea", "catch the ferry"]))
    def set_goal(self, parent, secret, topic):
        parent, origin = chosen(self.goals, parent[:1]), Provenance(subjects=[source(secret)])
        secret = secret or any(pair.secret for pair in parent)
        self.do(lambda db, ids: db.set_goal(Goal(topic, *ids(parent), provenance=origin)), secret, self.goals)

    @precondition(lambda self: self.goals)
    @rule(goal=st.integers(0, 99), state=st.sampled_from(["paused", "active", "completed"]), cited=picks)
    def change_goal(self, goal, state, cited):
        goal, cited = chosen(self.goals, [goal]), chosen(self.episodes, cited)
        if state == "completed":
            self.do(lambda db, ids: db.complete_goal(*ids(goal), ids(cited)) or 0, goal[0].secret)
        else:
            self.do(lambda db, ids: db.revise_goal(*ids(goal), GoalPatch(state=state)) or 0, goal[0].secret)

    @rule(name=st.sampled_from(["brew tea", "brew strong tea"]), cited=picks, secret=secrets)
    def observe_procedure(self, name, cited, secret):
        cited, origin = chosen(self.episodes, cited[:1]), Provenance(source(secret))
        secret = secret or any(pair.secret for pair in cited)
        self.do(
            lambda db, ids: db.observe_procedure(
                Procedure(name, ["boil"], source_episodes=ids(cited), provenance=origin)
            ),
            secret,
            self.procedures,
        )

    @precondition(lambda self: self.procedures)
    @rule(procedure=st.integers(0, 99), success=st.booleans())
    def record_execution(self, procedure, success):
        pairs = chosen(self.procedures, [procedure])
        self.do(
            lambda db, ids: db.record_execution(*ids(pairs), ExecutionTrace(success)) or 0, pairs[0].secret
        )

    @rule(secret=secrets, repeats=st.integers(1, 2))
    def sense(self, secret, repeats):
        self.frames += 1  # words of its own, so that both gates decide alike
        frame = SensoryFrame(f"gauge{self.frames} reading{self.frames}", source=source(secret))
        for _ in range(repeats):
            self.do(lambda db, _: db.observe_sensory(frame), secret)

    @rule(key=st.sampled_from("xy"), value=st.integers(0, 3), secret=secrets)
    def set_context(self, key, value, secret):
        self.do(lambda db, _: db.set_context("s2", key, LEAK if secret else value) or 0, secret)

    @rule(commit=st.booleans())
    def end_context(self, commit):
        # Had the twin not been told, it would commit the value that a secret one had overwritten.
        if not (commit and LEAK in self.told.session_context("s2").values()):
            self.do(lambda db, _: db.commit_session("s2") if commit else db.clear_context("s2") or 0, False)

    @precondition(lambda self: chosen(self.episodes, [0]))
    @rule(
        kind=st.sampled_from(["annotate", "decay", "use", "link", "outcome"]),
        numbers=st.lists(st.integers(0, 99), min_size=2, max_size=2),
        value=st.sampled_from([0, 1]),
        secret=secrets,
    )
    def add_note(self, kind, numbers, value, secret):
        cited = chosen(self.episodes, numbers if kind in ("use", "link") else numbers[:1])
        word = LEAK if secret else "solves"
        edits = {"importance": value, "tags": [word], "remove_tags": ["red"], "metadata": {"hue": value}}
        command = {
            "annotate": lambda db, ids: db.annotate(*ids(cited), **edits),
            "decay": lambda db, ids: db.decay(*ids(cited), 0.5),
            "use": lambda db, ids: db.mark_used(ids(cited)),
            "link": lambda db, ids: db.link(ids(cited)[0], word, ids(cited)[-1]),
            "outcome": lambda db, ids: db.record_outcome(*ids(cited), value, word),
        }[kind]
        lost = (all if kind == "use" else any)(pair.secret for pair in cited)
        self.do(command, lost or (secret and kind not in ("decay", "use")))

    @rule(secret=secrets, migrate=st.booleans())
    def change_schema(self, secret, migrate):
        schema = self.told.get_schema()
        if not migrate or schema is None:
            self.do(lambda db, _: db.register_schema(MetadataSchema(name=source(secret))), secret)
        elif schema == self.twin.get_schema():
            step = SchemaMigration(schema.version, schema.version + 1, description=source(secret))
            step.add_field("hue", FieldSchema("int"), 1)
            self.do(lambda db, _: db.migrate_schema(step), secret)

    @rule()
    def consolidate(self):
        self.do(lambda db, _: db.consolidate(), False)

    @rule(seconds=st.sampled_from([1, 200, 400, 100 * 86_400]))
    def wait(self, seconds):
        self.clock.advance(seconds=seconds)

    @rule()
    def reopen_and_replay(self):
        live = self.told.state_digest()
        self.told.close(wait=False)
        self.twin.close(wait=False)
        self.open()
        assert self.told.replay().state_digest == live

    @rule(then=st.sampled_from(["restore", "restore", "keep"]), as_a_person=st.booleans())
    def forget(self, then, as_a_person):
        before = self.state(self.told) if then == "restore" else None
        if as_a_person:
            report = self.told.privacy.erase(self.told.privacy.find(LEAK), "asked")
        else:
            report = self.told.unlearn(UnlearnTarget.concept(LEAK), "asked", scopes="all")
        assert self.state(self.told) == self.state(self.twin)
        if then == "restore":
            self.told.restore_within_window(report.audit_id)
            assert self.state(self.told) == before
            return
        for kept in (self.episodes, self.beliefs, self.goals, self.procedures):
            kept[:] = [pair for pair in kept if not pair.secret]
        if then == "purge":
            self.told.purge(report.audit_id)
            assert self.state(self.told) == self.state(self.twin)
            assert self.told.replay().state_digest == self.twin.state_digest()
            assert self.told.verify().problems == []

    @staticmethod
    def state(db):
        return {
            (scope, name): part for scope in "01" for name, part in derived_state(db.scope(scope)).items()
        }


class ModelTwins(Twins):
    encoder = "minilm"


def run(machine, examples):
    # Shrinking would take minutes; the seeded steps that fail are printed as they are.
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=40, phases=[Phase.generate])
    )


def test_an_unlearn_leaves_what_a_twin_has():
    run(Twins, int(os.environ.get("MNEMOLOG_TWIN_EXAMPLES", 20)))


def test_an_unlearn_leaves_what_a_twin_has_with_the_real_encoder():
    run(ModelTwins, 8)


def test_an_unlearned_fact_that_replaced_others_no_longer_orders_repeats():
    twins = Twins()
    try:
        twins.observe_in_the_background([("Ines likes tea.", False)] * 4 + [("Was the fog bad, Pia?", False)])
        twins.consolidate()
        twins.learn("Ines", ("likes", "tea"), 2025, [], secret=True)
    finally:
        twins.teardown()  # which unlearns, and compares


def _lineage_ignored(ids, needs_one, offsets, sources, hidden, alive, first):
    alive[first:] = ~np.isin(ids[first:], hidden)


def _statistics_kept(self, terms, allowed, score=KeywordIndex.score):
    return score(self, terms, np.ones_like(allowed))


def _self_vector_kept(self, fold, alive, step=SelfVector._step):
    step(self, fold, np.ones_like(alive))


@pytest.mark.parametrize(
    "step",
    [
        (ledger, "_follow_lineage", _lineage_ignored),
        (KeywordIndex, "score", _statistics_kept),
        (SelfVector, "_step", _self_vector_kept),
    ],
    ids=["lineage", "keyword statistics", "self-vector"],
)
def test_the_comparison_fails_when_a_step_of_the_cascade_is_off(monkeypatch, step):
    monkeypatch.setattr(*step)
    with pytest.raises(AssertionError, match=r"self\.state|assert \{"):
        run(Twins, 40)
