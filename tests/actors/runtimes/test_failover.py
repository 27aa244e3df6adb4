"""The parts of failover that need no Ray: where owners belong, when one gives way, and how it stops."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from actor_groups import wait_until
from hypothesis import given
from hypothesis import strategies as st

from mnemolog.actors.runtimes.gate import Gate
from mnemolog.actors.runtimes.placement import balanced
from mnemolog.actors.runtimes.store_watch import Move, StoreWatch, Stranded


def test_owners_are_spread_and_stay_unless_a_host_has_too_many():
    assert balanced(5, "abc", {}) == list("aabbc")
    assert balanced(2, "abc", {0: "c", 1: "b"}) == list("cb")
    assert balanced(4, "ab", dict(enumerate("bbbb"))) == list("bbaa")
    assert balanced(4, "ab", dict(enumerate("axbx"))) == list("aabb")


@given(st.lists(st.sampled_from("abcdx"), min_size=1, max_size=12), st.integers(1, 4), st.randoms())
def test_a_plan_is_even_moves_the_fewest_and_survives_its_own_moves(present, size, random):
    nodes, count = "abcd"[:size], len(present)
    plan = balanced(count, nodes, dict(enumerate(present)))
    loads, (even, extra) = Counter(present), divmod(count, size)
    assert {plan.count(node) for node in nodes} <= {even, even + 1}
    moving = [index for index in range(count) if plan[index] != present[index]]
    can_stay = sum(min(loads[node], even) for node in nodes) + min(extra, sum(loads[n] > even for n in nodes))
    assert len(moving) == count - can_stay
    for index in random.sample(moving, len(moving)):
        present[index] = plan[index]
        assert balanced(count, nodes, dict(enumerate(present))) == plan


class Surroundings:
    def __init__(self, here, elsewhere=None):
        self.here, self.elsewhere, self.gave_way, self.surveys = here, elsewhere, [], 0

    def problem_here(self, seconds):
        return self.here

    def problems_elsewhere(self, seconds):
        self.surveys += 1
        return self.elsewhere

    def give_way(self, problem):
        self.gave_way.append(problem)


def test_a_host_that_reaches_the_store_troubles_no_other():
    watch = StoreWatch(around := Surroundings(None), 60)
    assert (watch.checked_verdict(), watch.checked_problem(), around.surveys) == (None, None, 0)


def test_an_owner_gives_way_once_to_a_host_that_reaches_the_store():
    watch = StoreWatch(around := Surroundings("west is cut off"), 0.01)
    assert watch.checked_verdict() == Move("west is cut off")
    assert watch.checked_problem() == "west is cut off"
    around.here = None
    wait_until(lambda: watch.verdict is None)
    assert (watch.problem, around.gave_way, around.surveys) == (None, ["west is cut off"], 1)


@pytest.mark.parametrize("others", [[], ["east too"]])
def test_an_owner_stays_while_no_host_reaches_the_store(others):
    watch = StoreWatch(around := Surroundings("west is cut off", others), 0.01)
    watch.check()
    assert wait_until(lambda: watch.verdict) == Stranded("; ".join(["west is cut off", *others]))
    around.here = None
    wait_until(lambda: watch.verdict is None)
    assert around.gave_way == []


def test_an_outage_shorter_than_the_timeout_fails_no_call():
    watch = StoreWatch(around := Surroundings("west is cut off", []), 3600)
    assert (watch.checked_verdict(), watch.problem, around.surveys) == (None, "west is cut off", 1)


def test_an_owner_stays_if_the_store_comes_back_while_it_asks_the_others():
    around = Surroundings("west is cut off")
    around.problems_elsewhere = lambda _: setattr(around, "here", None)
    assert (StoreWatch(around, 0.01).checked_verdict(), around.gave_way) == (None, [])


def passes(gate):
    with gate.passing() as is_open:
        return is_open


def test_a_gate_closes_behind_the_calls_under_way():
    gate = Gate()
    with ThreadPoolExecutor(2) as threads:
        with gate.passing() as is_open:
            closed = threads.submit(gate.close, 600)
            wait_until(lambda: gate._closing)
            late = threads.submit(passes, gate)
            assert is_open
            assert not closed.done()
        assert (closed.result(), late.result(), passes(gate)) == (True, False, False)


def test_a_slow_call_keeps_a_gate_open():
    gate, outcomes = Gate(), []
    with gate.passing():
        other = threading.Thread(target=lambda: outcomes.extend([gate.close(0.01), passes(gate)]))
        other.start()
        other.join()
    assert outcomes == [False, True]
