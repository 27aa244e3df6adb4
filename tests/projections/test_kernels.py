"""The kernel contract: every backend gives the bits of the plain formulas. Add a new one to BACKENDS."""

from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import gpus
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from plain_kernels import PlainKernels

from mnemolog.projections import jit
from mnemolog.projections.hdc import bits, numba_backend, numba_batches
from mnemolog.projections.hdc.cuda.backend import CudaKernels
from mnemolog.projections.hdc.numba_backend import NumbaKernels
from mnemolog.projections.hdc.vector import HV

BACKENDS = {
    "numba": NumbaKernels,
    "numpy": NumbaKernels,
    "emulated": lambda: CudaKernels(gpus.emulated(), always=True),
    "cuda": lambda: CudaKernels(gpus.real(), always=True),
}
PLAIN = PlainKernels()


@pytest.fixture(params=BACKENDS)
def kernels(request, monkeypatch):
    monkeypatch.setattr(jit, "cpu_count", lambda: 3)  # the same uneven splits on any machine
    if request.param == "numpy":
        monkeypatch.setattr(jit.Kernel, "__call__", lambda kernel, *arguments: kernel.plain(*arguments))
    return BACKENDS[request.param]()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def signatures(rng, count):
    return rng.integers(0, 2**64, (count, bits.WORDS), np.uint64)


def tables(kernels, stored, labels):
    made = kernels.table(), PLAIN.table()
    for table in made:
        for part in np.array_split(np.arange(len(stored)), 3):
            table.append(stored[part], labels[part])
    return made


def topical(rng, count):
    """Signatures near and far: one of six topics, with an eighth or a quarter of its bits flipped."""
    topics = np.random.default_rng(1).integers(0, 2**64, (6, bits.WORDS), np.uint64)[
        rng.integers(0, 6, count)
    ]
    flips = signatures(rng, count) & signatures(rng, count)
    flips[::7] &= signatures(rng, len(flips[::7]))
    return topics ^ flips


def assert_same_neighbours(pair, *arguments, method="nearest", **options):
    found, expected = (getattr(table, method)(*arguments, **options) for table in pair)
    assert_array_equal(found.labels, expected.labels, strict=True)
    assert_array_equal(found.distances, expected.distances, strict=True)


@pytest.mark.parametrize("size", [0, 1, 2, 3, 4, 5, 7, 15, 16, 17, 19, 20, 21, 257])
@pytest.mark.parametrize("prefix", [False, True])
def test_nearest_around_the_quarter_and_block_splits(kernels, rng, size, prefix):
    pair = tables(kernels, signatures(rng, size), rng.permutation(size))
    for k in (1, 3, size + 1):
        for allowed in (None, rng.random(size) < 0.5, np.zeros(size, np.bool_)):
            assert_same_neighbours(pair, signatures(rng, 3), k, allowed, prefix)


@pytest.mark.parametrize(
    ("size", "queries", "prefix"),
    [(8191, 1, False), (8192, 1, False), (12291, 1, False), (1539, 16, False), (3075, 64, True)],
)
def test_nearest_around_the_thread_splits(kernels, rng, size, queries, prefix):
    stored = signatures(rng, size)
    pair = tables(kernels, stored, np.arange(size))
    cues = stored[np.linspace(size - 1, 0, queries, dtype=int)]
    assert_same_neighbours(pair, cues, size, prefix=prefix)
    assert_same_neighbours(pair, cues, 10, rng.random(size) < 0.9, prefix)
    assert_same_neighbours(pair, cues, 10, np.arange(size) >= size - 3, prefix)


@pytest.mark.parametrize("queries", [1, 5, 6, 7, 14])
def test_a_batch_of_queries(kernels, rng, monkeypatch, queries):
    monkeypatch.setattr(numba_batches, "MIN_QUERIES", 1)
    monkeypatch.setattr(numba_backend, "_BATCH_ROWS", 1)
    stored, cues = topical(rng, 1100), topical(rng, queries)
    stored[-3:] = [[0], [2**64 - 1], [1]]
    stored[500:900:10] = cues[0]  # ties, in which the last has the lowest label
    pair = tables(kernels, stored, np.arange(1100)[::-1])
    for k, allowed in [(1, None), (10, rng.random(1100) < 0.6), (1101, None), (5, np.arange(1100) < 2)]:
        assert_same_neighbours(pair, cues, k, allowed)
    for alike in (cues[0], stored[-3], stored[-2]):  # every place falls in one or two classes
        assert_same_neighbours(pair, np.tile(alike, (queries, 1)), 3)


@pytest.mark.parametrize("size", [0, 512, 513, 6001])
def test_search_follows_the_plan(kernels, rng, monkeypatch, size):
    monkeypatch.setattr(numba_backend, "_MIN_SLICE_WORDS", 8000)
    pair = tables(kernels, topical(rng, size), rng.permutation(size) // 2)
    cues = np.concatenate([topical(rng, 2), signatures(rng, 1)])  # the last is near nothing: every round runs
    for k, share in [(1, 1), (10, 0.9), (200, 0.9), (10, 0.001), (10, 0)]:
        assert_same_neighbours(
            pair, cues, k, None if share == 1 else rng.random(size) < share, method="search"
        )


def test_search_finds_the_nearest_whatever_is_hidden_and_in_whatever_order(kernels, rng):
    stored, cues, allowed = topical(rng, 6000), topical(rng, 8), rng.random(6000) < 0.7
    table, plain = tables(kernels, stored, np.arange(6000))
    kept = rng.permutation(np.flatnonzero(allowed))
    twin, _ = tables(kernels, stored[kept], kept)
    found = table.search(cues, 10, allowed)
    assert_array_equal(found, twin.search(cues, 10))
    assert np.mean(found.labels == plain.nearest(cues, 10, allowed).labels) > 0.95


def test_search_passes_over_a_row_whose_prefix_is_far(kernels, rng):
    stored, cue = topical(rng, 2000), topical(rng, 1)
    stored[0] = cue
    stored[0, : bits.PREFIX_WORDS] ^= np.uint64(2**64 - 1)
    table, _ = tables(kernels, stored, np.arange(2000))
    assert table.nearest(cue, 1).labels.item() == 0
    assert 0 not in table.search(cue, 10).labels


def test_no_queries_and_no_neighbours(kernels, rng):
    table, _ = tables(kernels, signatures(rng, 600), np.arange(600))
    for find in (table.nearest, table.search):
        assert find(signatures(rng, 0), 3).labels.shape == (0, 0)
        assert find(signatures(rng, 2), 0).labels.shape == (2, 0)


@pytest.mark.parametrize("k", [1, 7, 700])
def test_ties_go_to_the_lower_label_even_when_labels_repeat(kernels, rng, k):
    few = signatures(rng, 3)
    pair = tables(kernels, few[rng.integers(0, 3, 1600)], rng.permutation(1600) // 2)
    assert_same_neighbours(pair, np.concatenate([few, ~few, signatures(rng, 10)]), k)


def test_a_prefix_scan_reads_512_bits_and_a_whole_scan_all(kernels):
    stored = np.zeros((3, bits.WORDS), np.uint64)
    stored[0, 7], stored[1, 8], stored[2] = 1 << 63, 3, 2**64 - 1
    table, _ = tables(kernels, stored, np.arange(3))
    cue = np.zeros((1, bits.WORDS), np.uint64)
    assert table.nearest(cue, 3, prefix=True).distances.tolist() == [[0, 1, 512]]
    assert table.nearest(cue, 3).distances.tolist() == [[1, 2, 8192]]


def test_strided_read_only_queries_from_several_threads(kernels, rng):
    pair = tables(kernels, signatures(rng, 1600), np.arange(1600))
    cues = signatures(rng, 32)[::2]
    cues.flags.writeable = False
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: pair[0].nearest(cues, 5).labels.tolist(), range(8)))
    assert found == [pair[1].nearest(cues, 5).labels.tolist()] * 8


def test_reading_and_closest_in_runs(kernels, rng):
    stored = signatures(rng, 100)
    table, plain = tables(kernels, stored, np.arange(100))
    assert len(table) == 100
    assert_array_equal(table.read(30, 70), stored[30:70])
    runs = stored[50], np.array([0, 0, 40, 99, 100]), np.array([0, 1, 20, 1, 0], np.int32)
    assert_array_equal(table.closest_in_runs(*runs), plain.closest_in_runs(*runs), strict=True)
    assert_array_equal(table.count_bits(*runs[1:]), plain.count_bits(*runs[1:]), strict=True)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8, 9, 70])
def test_distances_of_pairs(kernels, rng, count):
    stored = signatures(rng, 50)
    table, plain = tables(kernels, stored, rng.permutation(50) // 2)
    cues = np.stack([stored[0], ~stored[0], *signatures(rng, 3)])
    pairs = cues, rng.integers(0, 5, count), rng.integers(0, 50, count) * rng.integers(0, 2, count)
    assert_array_equal(table.distances(*pairs), plain.distances(*pairs), strict=True)


def test_counting_bits_past_what_a_byte_holds(kernels, rng):
    stored = signatures(rng, 600) | np.uint64(0x8001)
    table, plain = tables(kernels, stored, np.arange(600))
    runs = np.array([300, 0]), np.array([300, 255], np.int32)
    assert_array_equal(table.count_bits(*runs), plain.count_bits(*runs), strict=True)


def test_a_table_is_its_columns(kernels, rng):
    source, plain = tables(kernels, signatures(rng, 100), rng.permutation(100))
    table = kernels.table()
    for name, column in table.columns().items():
        column.extend(source.columns()[name].values)
    more = signatures(rng, 5), np.arange(100, 105)
    table.append(*more)
    plain.append(*more)
    for prefix in (False, True):
        assert_same_neighbours((table, plain), signatures(rng, 2), 200, prefix=prefix)


@pytest.mark.parametrize("dimensions", [1, 3, 384, 511, 512, 513, 1024, 1536, 2049])
def test_projection(kernels, rng, dimensions):
    vectors = rng.integers(-128, 128, (8, dimensions), np.int8)
    aligned = bits.projection_signs(dimensions)[0, :dimensions, 0]  # all of its energy lands in one cell
    vectors[:4] = [np.full(dimensions, 0), np.full(dimensions, 127), np.full(dimensions, -128), 127 * aligned]
    assert_array_equal(kernels.project(vectors), PLAIN.project(vectors), strict=True)


@pytest.mark.parametrize("count", [0, 1, 129])
def test_projection_around_the_thread_splits(kernels, rng, count):
    vectors = rng.integers(-128, 128, (count, 64), np.int8)
    assert_array_equal(kernels.project(vectors), PLAIN.project(vectors), strict=True)


@pytest.mark.parametrize("dimensions", [384, 8192])
def test_hamming_distance_estimates_the_cosine(kernels, rng, dimensions):
    first, second = rng.integers(-63, 64, (2, dimensions))
    vectors = np.array([first, 2 * first, first + second, second, -first], np.int8)
    projected = kernels.project(vectors)
    units = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    estimates = bits.cosine(np.bitwise_count(projected ^ projected[0]).sum(axis=1))
    assert estimates == pytest.approx(units @ units[0], abs=0.05)


@pytest.mark.parametrize("counts", [[1, 2, 3, 4, 5, 6, 7, 8, 9], [254, 255, 256, 257, 513], [2, 1, 3] * 65])
def test_bundling_seeds(kernels, rng, counts):
    offsets = np.cumsum([0, *counts])
    seeds = rng.integers(0, 2**64, offsets[-1], np.uint64)
    seeds[:2] = 0, 2**64 - 1
    seeds[-counts[-1] :] = seeds[-1]  # every counter of the last run is at an extreme
    assert_array_equal(kernels.bundle_seeds(seeds, offsets), PLAIN.bundle_seeds(seeds, offsets), strict=True)


def test_bind_and_bundle(kernels, rng):
    first, second = signatures(rng, 310), signatures(rng, 310)
    assert_array_equal(kernels.bind(first, second), first ^ second, strict=True)
    offsets = np.cumsum([0, 1, 2, 3, 0, 4, 300])
    assert_array_equal(kernels.bundle(first, offsets), PLAIN.bundle(first, offsets), strict=True)


def test_the_bits_never_change(kernels):
    projected = kernels.project((np.arange(384) % 255 - 127).astype(np.int8)[None])
    bundled = kernels.bundle_seeds(np.arange(4, dtype=np.uint64), np.array([0, 4]))
    digests = [sha256(bytes(HV(words[0]))).hexdigest()[:16] for words in (projected, bundled)]
    assert digests == ["a21c93d2866805ba", "85ee0022d798d89a"]
