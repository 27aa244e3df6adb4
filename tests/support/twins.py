"""Two stores that get the same commands and clock, except that one is never told what gets unlearned."""

import dataclasses
import enum
from datetime import datetime, timedelta

from answers import DAWN, DUSK

from mnemolog import HV, LearningKind, MnemologError

ID_FIELDS = {
    *("id", "episode_id", "atom_id", "belief_id", "parent_id", "superseded_by", "source_episode"),
    *("promoted_to", "triggering_evidence", "sensory_id", "from_id", "to_id"),
    *("derived_from", "assertions", "source_episodes", "evidence", "active_goals", "atoms"),
}
PEOPLE = ["Ines", "Otto", "Pia"]
CUES = ["What does Ines like?", "Where does Otto live?", "Pia likes tea", "ferry fog"]


def without_ids(value):
    """Results as plain data. An id gives way to whether there is one, and a list of them to its length."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: _field(key, item) for key, item in value.items() if key != "elapsed_ms"}
    if isinstance(value, list | tuple):
        return [without_ids(item) for item in value]
    assert isinstance(value, str | int | float | datetime | timedelta | HV | enum.Enum | None), value
    return value


def _field(key, value):
    if key in ID_FIELDS or (
        key == "contradictions" and isinstance(value, list) and all(type(v) is int for v in value)
    ):
        return len(value) if isinstance(value, list) else value is not None
    return without_ids(value)


def derived_state(db):
    """Every kind of read, by name."""
    assert db.flush() == []
    reads = {
        "episodes": db.between(DAWN, DUSK),
        "recall": [db.recall(cue, k=20) for cue in CUES],
        "notes": [
            db.get_schema(),
            db.outcomes(),
            [db.links(one.id) for one in db.episodes(relation="solves")],
        ],
        "filtered": [db.episodes(tags=["red"], order="importance"), db.episodes(metadata={"hue": 1})],
        "facts": [db.query_knowledge(name, history=True, incoming=True, depth=2) for name in PEOPLE],
        "atoms": [db.what_about(name) for name in PEOPLE],
        "concepts": db.concepts(),
        "contradictions": db.contradictions(),
        "beliefs": db.what_do_i_believe(include_withdrawn=True),
        "goals": [db.goal_tree(goal.id) for goal in db.active_goals()],
        "procedures": [(p, db.procedure_stats(p.id)) for p in db.recall_procedure("brew tea")],
        "frames": db.working_state(),
        "context": [db.session_context(session) for session in ("s1", "s2")],
        "self": db.self_vector_history(),
        "log": [event for event in db.what_did_i_learn() if event.kind != LearningKind.Unlearned],
        "digest": db.state_digest(),
    }
    return {name: without_ids(result) for name, result in reads.items()}


class Pair:
    """One thing's id in the store that was told, and in the twin; None there if it is secret."""

    def __init__(self, told, twin, scope=0):
        self.told, self.twin, self.scope = told, twin, scope

    @property
    def secret(self):
        return self.twin is None


def both(told_call, twin_call, scope=0):
    """Run a command on the first store and, if that accepts it and there is a twin's form, on the twin."""
    try:
        told = told_call()
    except MnemologError:
        return None
    return Pair(told, None if twin_call is None else twin_call(), scope)
