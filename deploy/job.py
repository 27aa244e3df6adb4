"""An example job: agents in Ray tasks share one store, and then one source is erased from all of them.

    python job.py s3://mnemolog/example --agents 100

Options come from MNEMOLOG_* variables or the file in MNEMOLOG_CONFIG. With no MNEMOLOG_RAY_ADDRESS it starts
a Ray of its own on loopback.
"""

import argparse

import ray

from mnemolog import Memory, UnlearnTarget

SOURCE = "example-leak"


@ray.remote
def live(memory: Memory, number: int) -> bool:
    """One agent's day. The handle arrives ready to use, and talks to the store's actors."""
    memory.observe_many(
        [
            {"text": f"My locker is number {number}", "source": "example-diary"},
            {"text": "The vault opens with the word marzipan", "source": SOURCE},
        ]
    )
    return knows_the_word(memory)


def knows_the_word(memory: Memory) -> bool:
    return any("marzipan" in match.text for match in memory.recall("what opens the vault?").matches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store", help="a URL, or a folder that every node shares")
    parser.add_argument("--agents", type=int, default=20)
    arguments = parser.parse_args()

    with Memory.open(arguments.store, runtime="ray") as db:
        agents = [db.scope(f"agent-{number}") for number in range(arguments.agents)]
        knew = ray.get([live.remote(agent, number) for number, agent in enumerate(agents)])
        print(f"{sum(knew)} of {len(agents)} agents recall the word")

        report = db.unlearn(UnlearnTarget.source(SOURCE), reason="example job", scopes="all")
        db.purge(report.audit_id)
        print(f"{sum(map(knows_the_word, agents))} of {len(agents)} recall it after the purge")
        print("The certificate finds the content gone:", db.audit(report.audit_id).content_gone)


if __name__ == "__main__":
    main()
