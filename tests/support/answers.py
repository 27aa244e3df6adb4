"""Short forms of what the API returns, for comparing."""

from datetime import UTC, datetime

DAWN, DUSK = "0001-01-01", "9999-12-31"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def ids(recall):
    return [match.episode_id for match in recall.matches]


def texts(recall):
    return [match.text for match in recall.matches]


def scored(recall):
    """All that two stores with different ids can agree on."""
    return [(match.text, match.score, match.confidence, match.tier) for match in recall.matches]


def objects(facts):
    return [fact.object for fact in facts]


def atoms(recall):
    return [(match.atom.subject, match.atom.object) for match in recall.semantic_atoms]


def stored_texts(db):
    return [episode.text for episode in db.between(DAWN, DUSK)]


def every_read(db, cue, entity, episode):
    """The printed result of each kind of read."""
    reads = [
        db.get_episode(episode),
        db.between(DAWN, DUSK),
        db.recall(cue, k=100),
        db.recall(cue, k=100, include_superseded=True, as_of=DUSK, transaction_as_of=DUSK),
        db.recall(entity, entity_name=entity, trace_attention=True).attention_trace,  # a traced cue is stored
        db.what_about(entity),
        db.what_do_i_believe(include_withdrawn=True),
        db.concepts(),
        db.contradictions(),
        db.what_did_i_learn(),
        db.introspect(),
        db.working_state(),
        db.query_knowledge(entity, incoming=True, history=True),
        db.query_knowledge(entity, DUSK, transaction_as_of=DUSK, history=True),
        db.stats(),
        *(
            db.sql(f"select * from {view}").to_pylist()
            for view in ("events", "episodes", "facts", "unlearns")
        ),
    ]
    return repr(reads)
