"""The drills of `support/host_drills.py`, on hosts in network namespaces."""

import contextlib

import host_drills
import hosts
import pytest
from host_drills import Drills, RemoteDriver


@pytest.fixture(scope="module", autouse=True)
def _possible():
    pytest.importorskip("obstore", reason="needs the cloud extra")
    if reason := hosts.why_not():
        pytest.skip(reason)


@pytest.fixture(scope="module")
def drills(tmp_path_factory):
    with host_drills.drilling(
        tmp_path_factory.mktemp("hosts"), fake_clock=bool(host_drills.COMPILER)
    ) as running:
        yield running


def test_an_owner_leaves_a_host_that_lost_the_bucket_and_comes_back(tmp_path):
    with host_drills.drilling(tmp_path, workers=["west"], actor_timeout=4, agents=4) as drills:
        drills.cut_from_the_bucket()
        drills.check()


@pytest.mark.long_drills
def test_owners_with_gpus_and_workers_that_read_the_store_move_too(tmp_path):
    options = {"actor_timeout": 10, "worker_gpus": {"partition": 0.5}, "consolidation_workers": 2}
    scopes = [f"agent {number}" for number in range(8)]
    with contextlib.closing(hosts.Cluster(tmp_path, ["west"], head_works=True)) as cluster:
        cluster.start()
        driver = RemoteDriver(cluster, "head")
        driver.open(cluster.store, options)
        driver.consolidate(scopes)
        assert {owner.host for owner in driver.status().owners} == {"head", "west"}
        cluster.hosts["west"].cut_from(cluster.hosts["bucket"])
        assert [owner.host for owner in driver.status().owners if owner.problem] == ["west"]
        driver.consolidate(scopes)
        assert {owner.host for owner in driver.status().owners} == {"head"}
        assert driver.gpus_seen() == {
            "partition-0": "0",
            "partition-1": "0",
            "consolidation-0": "",
            "consolidation-1": "",
        }


@pytest.mark.long_drills
@pytest.mark.parametrize("drill", host_drills.ALL)
def test_on_three_hosts(drills, drill):
    if drill is Drills.skew_a_clock and host_drills.COMPILER is None:
        pytest.skip("needs a C compiler")
    drill(drills)
    drills.check()
