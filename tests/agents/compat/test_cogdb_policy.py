"""CogDB consolidates by count, and leaves timed consolidation on for the store's other handles."""

import pickle
from datetime import timedelta


def test_only_cogdbs_own_writes_skip_timed_consolidation(cogdb, open_local):
    theirs = cogdb().memory
    handles = [theirs, pickle.loads(pickle.dumps(theirs)).scope("copy"), open_local(scope="native")]
    for handle in handles:
        handle.observe_many(["Ana lives in Oslo."] * 3)
    assert handles[-1].admin.policy().consolidation_interval == timedelta(minutes=5)
    epochs = "select count(*) as n from events where kind = 'consolidated'"
    assert [handle.sql(epochs)["n"][0].as_py() for handle in handles] == [0, 0, 1]
