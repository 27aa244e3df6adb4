"""The time from a fault between hosts to the next answer. The target is twice `actor_timeout`.

    python benchmarks/failover.py [--actor-timeout 10] [--agents 100] [--workers 2] [--drill NAME ...]

A head, two workers and MinIO run in network namespaces, so it needs root and `minio`; one drill needs
a C compiler. After each, it checks that no acknowledged write is lost or doubled, and no purged one is back.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import host_drills
import hosts


def main():
    drills = {drill.__name__: drill for drill in host_drills.ALL}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--actor-timeout", type=float, default=10)
    parser.add_argument("--agents", type=int, default=100, help="in each batch")
    parser.add_argument("--workers", type=int, choices=[1, 2], default=2, help="with 1, the head works too")
    parser.add_argument("--drill", nargs="+", choices=drills, default=list(drills))
    options = parser.parse_args()
    if reason := hosts.why_not():
        sys.exit(f"This {reason}")
    if (skews := "skew_a_clock" in options.drill) and host_drills.COMPILER is None:
        sys.exit("skew_a_clock needs a C compiler")

    workers = ["east", "west"][-options.workers :]
    with (
        tempfile.TemporaryDirectory() as folder,
        host_drills.drilling(folder, workers, options.actor_timeout, options.agents, skews) as running,
    ):
        for name in options.drill:
            drills[name](running)
            print(f"{name}: {running.check():,} acknowledged writes so far, each stored once")
            rows = [
                (one.event, one.seconds, one.seconds / options.actor_timeout, one.load)
                for one in running.recoveries
            ]
            print_table(["Event", "Seconds", "In timeouts", "Machine's load"], rows)
            running.recoveries.clear()


if __name__ == "__main__":
    main()
