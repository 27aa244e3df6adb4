"""A kernel's two forms agree, and a small scope waits for no compiler."""

import copy
import os
import subprocess
import sys
from collections import Counter

import numpy as np
from numpy.testing import assert_array_equal

from mnemolog import warming
from mnemolog.projections import jit
from mnemolog.projections.search import index, ranking

CALLS_COMPARED = 25  # of each kernel, in each store


def assert_same(plain, compiled, name):
    if isinstance(compiled, tuple):
        for pair in zip(plain, compiled, strict=True):
            assert_same(*pair, name)
    else:
        assert_array_equal(plain, compiled, name, strict=isinstance(compiled, np.ndarray))


def test_every_kernel_gives_the_same_bits_in_both_forms(tmp_path, monkeypatch):
    calls, call = [], jit.Kernel.__call__

    def recorded(kernel, *arguments):
        counts[kernel] += 1
        if counts[kernel] > CALLS_COMPARED:
            return call(kernel, *arguments)
        before, result = copy.deepcopy(arguments), call(kernel, *arguments)
        calls.append((kernel, before, copy.deepcopy((result, arguments))))
        return result

    monkeypatch.setattr(jit.Kernel, "__call__", recorded)
    counts = Counter()
    with monkeypatch.context() as patch:
        patch.setattr(index, "_BYTES_AT_ONCE", 120)
        warming.exercise(tmp_path / "small", 20, encoder="minilm")
    counts = Counter()
    monkeypatch.setattr(ranking, "SCORE_ALL_UP_TO", 50)
    warming.exercise(tmp_path / "shortlisted", 600, encoder="lexical")

    for kernel, arguments, expected in calls:
        with np.errstate(all="ignore"):
            found = kernel.plain(*arguments), arguments
        if kernel.__name__ not in ("scan_whole", "rescore"):  # their heaps are in any order: see test_kernels
            assert_same(found, expected, kernel.__name__)
    modules = [module for name, module in sys.modules.items() if name.startswith("mnemolog.projections")]
    kernels = {one for module in modules for one in vars(module).values() if isinstance(one, jit.Kernel)}
    assert {one.__name__ for one in kernels - {kernel for kernel, *_ in calls}} == {"scan_prefixes"}


def run(program, folder):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr


def test_a_small_scope_does_not_import_numba(tmp_path):
    program = """
import sys
from pathlib import Path
from mnemolog import warming
from mnemolog.projections.jit import Kernel

Kernel.plain_seconds_left = 1000
warming.exercise(Path("store"), 20, encoder="lexical")
assert "numba" not in sys.modules
"""
    run(program, tmp_path)


def test_kernels_that_the_cache_lacks(tmp_path):
    program = """
import sys, time
import numpy as np
from mnemolog.projections.search.shortlist import newest
from mnemolog.projections.search.confidence import likeness

def until_compiled(kernel, arguments, expected):
    calls, known = 0, len(kernel.compiled.signatures)
    while len(kernel.compiled.signatures) == known:
        assert kernel(*arguments).tolist() == expected
        calls += 1
        time.sleep(0.05)
    return "at once" if calls == 1 else "later", "loaded" if kernel.compiled.stats.cache_hits else "made here"

assert until_compiled(newest, (np.ones(300_000, bool), 1), [299_999]) == ("at once", "made here")
python, sys.executable = sys.executable, "false"
assert until_compiled(newest, (np.ones(9, bool)[::2], 1), [4]) == ("later", "made here")
sys.executable = python
assert until_compiled(likeness, (np.ones(1), np.ones(1)), [1]) == ("later", "loaded")
"""
    run(program, tmp_path)


def test_code_from_before_an_upgrade_is_not_run_if_the_compiler_stops_halfway(tmp_path):
    source = "from mnemolog.projections.jit import kernel\nSIZE = {}\n@kernel\ndef size():\n    return SIZE\n"
    program = (
        "import sys; sys.dont_write_bytecode = True; import sized\n"
        "from mnemolog.projections import jit; jit.Kernel.always_compiled = True\n"
    )
    halfway = "import numba; numba.core.caching.IndexDataCacheFile._save_data = lambda *_: None\n"
    (tmp_path / "sized.py").write_text(source.format(1))
    run(f"{program}assert sized.size() == 1", tmp_path)
    (tmp_path / "sized.py").write_text(source.format(22))
    run(f"{program}{halfway}sized.size()", tmp_path)
    run(f"{program}assert sized.size() == 22", tmp_path)


def test_a_change_to_a_function_that_a_kernel_calls_reaches_it(tmp_path):
    (tmp_path / "sized.py").write_text(
        "import part\nfrom mnemolog.projections.jit import kernel\n"
        "@kernel\ndef size():\n    return part.size()\n"
    )
    program = (
        "import sys; sys.dont_write_bytecode = True; import sized\n"
        "from mnemolog.projections import jit; jit.Kernel.always_compiled = True\n"
    )
    for size, changed in (1, True), (1, False), (22, True):
        if changed:
            (tmp_path / "part.py").write_text(f"def size():\n    return {size}\n")
        loaded = "bool(sized.size.compiled.stats.cache_hits)"
        run(f"{program}assert (sized.size(), {loaded}) == ({size}, {not changed})", tmp_path)
