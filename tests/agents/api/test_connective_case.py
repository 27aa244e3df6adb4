"""A filter's and, or and not may be in capitals, as other libraries spell them."""


def test_connectives_in_capitals_combine_filters(db):
    ids = db.observe_many([{"text": "A note.", "metadata": {"n": n, "OR": "gate"}} for n in range(3)])

    def passing(wanted):
        return sorted(episode.id for episode in db.episodes(metadata=wanted))

    assert passing({"OR": [{"n": 0}, {"n": 1}]}) == ids[:2]
    assert passing({"AND": [{"n": {"gte": 1}}, {"NOT": {"n": 1}}]}) == ids[2:]
    assert passing({"OR": "gate"}) == ids
