"""A table in a pool answers as one of its own does, and leaves nothing there."""

import gpus
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from plain_kernels import PlainTable

from mnemolog.projections import jit
from mnemolog.projections.hdc import bits
from mnemolog.projections.hdc.cuda.backend import CudaKernels
from mnemolog.projections.hdc.numba_backend import NumbaKernels
from mnemolog.projections.hdc.pool import SignaturePool


def signatures(rng, count):
    return rng.integers(0, 2**64, (count, bits.WORDS), np.uint64)


def joined(pool, stored):
    own = pool.kernels.table()
    own.append(stored, np.arange(len(stored)))
    return pool.adopt(own)


def in_the_pool(pool, signature):
    prefix = signature[: bits.PREFIX_WORDS].tobytes()
    return any(prefix in column.values.tobytes() for column in pool.shared.columns().values())


@pytest.mark.parametrize("seed", range(5))
def test_tables_that_come_grow_and_go(seed):
    rng, pool, members = np.random.default_rng(seed), SignaturePool(NumbaKernels()), {}
    for _ in range(80):
        action, new = rng.choice(["join", "grow", "leave"], p=[0.3, 0.5, 0.2]), signatures(rng, 3)
        if action == "join" or not members:
            members[joined(pool, new)] = plain = PlainTable()
            plain.append(new, np.arange(3))
        elif (table := list(members)[rng.integers(len(members))]) and action == "grow":
            for one in table, members[table]:
                one.append(new, np.full(3, len(one)))
        else:
            own, plain = table.leave(), members.pop(table)
            assert_array_equal(own.nearest(new, len(own)), plain.nearest(new, len(plain)))
            assert not any(in_the_pool(pool, one) for one in plain.signatures)
        assert 3 * len(pool.shared) <= 4 * sum(map(len, members))
        cues, masks = signatures(rng, len(members)), [rng.random(len(one)) < 0.7 for one in members]
        found = pool.cosines(list(members), cues, masks) if members else []
        for (table, plain), cue, mask, cosines in zip(members.items(), cues, masks, found, strict=True):
            each = plain.closest_in_runs(cue, np.arange(len(plain)), np.ones(len(plain), int))
            assert_array_equal(cosines, np.where(mask[plain.labels], bits.cosine(each), np.nan))
            runs = np.arange(0, len(plain), 3), rng.integers(0, 4, len(plain) // 3, np.int32)
            assert_array_equal(table.closest_in_runs(cue, *runs), plain.closest_in_runs(cue, *runs))
            assert_array_equal(table.count_bits(*runs), plain.count_bits(*runs))
            assert_array_equal(table.search(cue[None], 2, mask), plain.search(cue[None], 2, mask))
            assert_array_equal(table.read(1, len(table)), plain.signatures[1:])


def test_the_device_keeps_nothing_of_a_table_that_left_and_uploads_the_others_once():
    kernels, rng = CudaKernels(gpus.emulated(remember=True), always=True), np.random.default_rng(0)
    pool, stored, cupy = SignaturePool(kernels), signatures(rng, 24).reshape(6, 4, -1), kernels.gpu.cupy
    tables, everything = [joined(pool, part) for part in stored], [np.ones(4, np.bool_)] * 6
    pool.cosines(tables, cues := signatures(rng, 6), everything)
    cupy.uploaded_bytes = 0
    pool.cosines(tables, cues, everything)
    assert cupy.uploaded_bytes < cues.nbytes + bits.BYTES
    for number in range(3):  # the second makes the others move
        pool.cosines(tables[number:], cues[number:], everything[number:])
        assert cupy.holds(stored[number, 0])
        tables[number].leave()
        assert not any(cupy.holds(one[: bits.PREFIX_WORDS]) for one in stored[: number + 1, 0])


def test_a_large_pool_makes_no_small_table_wait_for_the_compiler(monkeypatch):
    monkeypatch.setattr(jit.Kernel, "always_compiled", False)
    monkeypatch.setattr(jit.Kernel, "plain_seconds_left", 60)
    rng, pool = np.random.default_rng(0), SignaturePool(NumbaKernels())
    tables, cues = [joined(pool, signatures(rng, 100)) for _ in range(60)], signatures(rng, 60)
    pool.cosines(tables, cues, [np.ones(100, np.bool_)] * 60)
    tables[0].closest_in_runs(cues[0], *(runs := (np.arange(100), np.ones(100, np.int32))))
    tables[0].count_bits(*runs)
    assert jit.Kernel.plain_seconds_left > 0
    pool.shared.count_bits(np.array([0]), np.array([6000], np.int32))  # one run, but a long one
    assert jit.Kernel.plain_seconds_left <= 0
