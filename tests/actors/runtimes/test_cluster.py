"""Each drill of `support/drills.py`, in order, on one cluster."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import drills
import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's /proc and a cluster on loopback"
)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            process.submit(drills.start, tmp_path_factory.mktemp("cluster")).result()
            yield process
        finally:
            process.submit(drills.stop).result()


@pytest.mark.parametrize(
    "drill",
    [
        drills.owners_are_spread_over_the_working_nodes,
        drills.kill_a_partition_actor,
        drills.kill_a_worker,
        drills.freeze_an_owner_until_it_is_replaced,
        drills.wake_an_owner_after_another_took_over,
        drills.replay_as_tasks,
        drills.ask_for_the_status_from_another_driver,
        drills.refuse_a_path_where_each_node_has_its_own_copy,
        drills.remove_a_node,
    ],
)
def test_on_three_nodes(driver, drill):
    driver.submit(drill).result()
