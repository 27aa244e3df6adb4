"""What reading and consolidating cost beside encoding, and whether conversations give semantic atoms.

usage: reading_cost.py FILE.turns.jsonl ...
"""

import json
import sys
import tempfile
from pathlib import Path

from understanding import stored


def main():
    seconds, with_atoms = {"none": 0.0, "auto": 0.0}, 0
    with tempfile.TemporaryDirectory() as scratch:
        stored(Path(scratch, "warm"), ["I row.", "I quit rowing."], "auto")[0].close()
        for number, name in enumerate(sys.argv[1:]):
            lines = map(json.loads, Path(name).read_text(encoding="utf-8").splitlines())
            turns = [{key: line[key] for key in ("text", "speaker", "session", "at")} for line in lines]
            for extractor in seconds:
                db, taken = stored(Path(scratch, f"{number}-{extractor}"), turns, extractor)
                with db:
                    seconds[extractor] += taken
                    with_atoms += db.consolidate().atoms_created > 0
    encoding, understanding = seconds["none"], seconds["auto"] - seconds["none"]
    print(f"storing and encoding {encoding:.1f} CPU s; all else {understanding / encoding:.2f} times that")
    print(f"{with_atoms} of {len(sys.argv) - 1} conversations give atoms")


if __name__ == "__main__":
    main()
