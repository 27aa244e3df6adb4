import os

import pyarrow as pa
import pytest

from mnemolog.projections import cpus

V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, [2.5]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/pod/app:1", {"pod/app:1/cpu.max": "400000 100000", "pod/cpu.max": "25000 50000"}, [4, 0.5]),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/ab\n0::/", {**V1, "cpu/cpu.cfs_quota_us": "150000\n"}, [1.5]),
        ("1:cpu:/", {**V1, "cpu/cpu.cfs_quota_us": "-1\n"}, []),
        (None, {}, []),
    ],
)
def test_quotas_are_read_from_either_version_of_cgroups(tmp_path, groups, files, expected):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {**named, **({"proc/self/cgroup": groups} if groups else {})}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cpus.quotas(tmp_path)) == expected


@pytest.mark.parametrize(("quotas", "expected"), [([], 64), ([2.5], 3), ([4, 0.1], 1), ([100], 64)])
def test_the_least_limit_counts(monkeypatch, quotas, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cpus, "quotas", lambda _: quotas)
    assert cpus.cpu_count.__wrapped__() == expected


@pytest.mark.parametrize(("pool", "expected"), [(64, 3), (2, 2)])
def test_sql_keeps_arrows_pool_within_the_quota(open_local, monkeypatch, pool, expected):
    before = pa.cpu_count()
    monkeypatch.setattr(cpus, "cpu_count", lambda: 3)
    pa.set_cpu_count(pool)
    try:
        open_local().sql("select * from episodes")
        assert pa.cpu_count() == expected
    finally:
        pa.set_cpu_count(before)
