"""Finds input on which a parser's CPU time grows faster than the input.

Each fragment is repeated n and 4n times. A linear parser takes 4 times as long on the second, and a
quadratic one 16. With --patterns, every module's compiled patterns are searched instead. Those are only
leads, since a caller may anchor a pattern or bound its input.
"""

import argparse
import importlib
import pkgutil
import re
import sys
import time
from functools import partial
from pathlib import Path

import regex
from measuring import print_table

import mnemolog
from mnemolog import actors, eventlog, projections, workers

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from parsers import FRAGMENTS, PARSERS, run

FRAMES = ["{}x!", "I live in A{}!"]
SUSPECT_RATIO, SUSPECT_SECONDS = 9, 0.002


def patterns():
    found = {}
    packages = [mnemolog, actors, eventlog, projections, workers]
    for module in (
        one for top in packages for one in pkgutil.walk_packages(top.__path__, f"{top.__name__}.")
    ):
        try:
            members = {} if "__main__" in module.name else vars(importlib.import_module(module.name))
        except ImportError as error:
            print(f"not searched: {module.name} ({error})")
            continue
        for name, value in members.items():
            for pattern in within(value):
                found.setdefault(pattern, f"{module.name}.{name} {pattern.pattern[:20]!r}")
    return {name: partial(search, pattern) for pattern, name in found.items()}


def within(value):
    if isinstance(value, re.Pattern | regex.Pattern):
        yield value
    elif isinstance(value, list | tuple | dict) and len(value) < 100:
        for item in value.values() if isinstance(value, dict) else value:
            yield from () if isinstance(item, dict) else within(item)


def search(pattern, text):
    pattern.findall(text if isinstance(pattern.pattern, str) else text.encode())


def seconds(function, frame, fragment, chars):
    text = frame.format(fragment * (chars // len(fragment)))
    started = time.process_time()
    function(text)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patterns", action="store_true")
    parser.add_argument("--chars", type=int, default=1000, help="n")
    parser.add_argument("--only", default="", help="a part of a parser's name")
    arguments = parser.parse_args()
    targets = patterns() if arguments.patterns else {name: partial(run, name) for name in PARSERS}
    targets = {name: function for name, function in targets.items() if arguments.only in name}
    rows, n = [], arguments.chars
    for name, function in targets.items():
        function("é warm")
        suspects = []
        for frame, fragment in ((frame, fragment) for frame in FRAMES for fragment in FRAGMENTS):
            timed = partial(seconds, function, frame, fragment)
            if (long := timed(4 * n)) > SUSPECT_SECONDS:
                short = timed(n)
                if (
                    long > SUSPECT_RATIO * short and (long := timed(4 * n + 8)) > SUSPECT_RATIO * short
                ):  # again
                    suspects.append([name, ascii(frame), ascii(fragment), short * 1000, long * 1000])
            if len(suspects) == 3:
                break
        rows += suspects
    print(f"{len(targets)} targets, {len(FRAGMENTS)} fragments, {len(FRAMES)} frames, n = {n:,} characters")
    print_table(["Target", "Frame", "Fragment", "ms at n", "ms at 4n"], rows)


if __name__ == "__main__":
    main()
