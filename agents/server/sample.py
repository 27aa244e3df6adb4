"""A few made-up people, so that a new server has something to look at."""

from datetime import timedelta

from mnemolog import Belief, Goal, Memory

# For each scope: who speaks, their goal, a belief about them, and what they said so many days ago.
# The last turn is the belief's evidence.
_PEOPLE = {
    "sample/ines": (
        "Ines",
        "Run the Braga half marathon",
        "Ines prefers to train in the morning",
        [
            (200, "I live in Porto, near the river."),
            (180, "I work at Lumen Tiles. My manager is Marta Kowalska."),
            (150, "I am allergic to wasps, so I carry a pen in summer."),
            (120, "My brother Rui is getting married in September."),
            (60, "I moved to Braga last week."),
            (9, "Marta Kowalska is away until Friday, so the review is postponed."),
            (2, "I like grilled sardines."),
            (1, "I ran 12 km before breakfast and felt fine."),
        ],
    ),
    "sample/tomas": (
        "Tomas",
        "Pass the sailing exam",
        "Tomas learns best by doing",
        [
            (140, "I live in Gdansk."),
            (100, "I work at Baltic Freight."),
            (75, "Marta Kowalska from Lumen Tiles called about a parcel that came back."),
            (40, "My dog is called Pixel."),
            (14, "I like rye bread."),
            (1, "I only understood tacking once I had the tiller in my hand."),
        ],
    ),
}


def fill(memory: Memory) -> list[str]:
    """Write the sample scopes, unless they were written before. Returns their names."""
    now = memory.admin.now()
    for name, (speaker, goal, claim, turns) in _PEOPLE.items():
        if (scope := memory.scope(name)).stats().events:
            continue
        common = {"speaker": speaker, "source": "sample"}
        ids = scope.observe_many(
            {**common, "text": text, "at": now - timedelta(days)} for days, text in turns
        )
        scope.set_goal(Goal(goal))
        scope.assert_belief(Belief(claim, evidence=ids[-1:]))
    return list(_PEOPLE)
