"""Reflection: insights that a language model draws from several episodes."""

from mnemolog.actors.requests import episodes, reflection
from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError, already_stored
from mnemolog.projections.records import Episode
from mnemolog.workers.consolidation.reflection import insights

_FEWEST_EPISODES = 2
_MOST_EPISODES = 500


class ReflectionMethods(Handle):
    def reflect(self, limit: int = 40) -> list[Episode]:
        """Have the LLM draw up to three insights from the newest `limit` episodes that have given none yet.

        Each is stored as an episode derived from all of those, and so is unlearned along with any of them.
        """
        client, limit = self._client, checks.integer(limit, "limit", _FEWEST_EPISODES, _MOST_EPISODES)
        if (llm := client.connection.config.llm) is None:
            raise InvalidInputError("reflect needs a language model; set the option llm")
        shown = client.read(reflection.unreflected, limit)
        if len(shown) < _FEWEST_EPISODES or not (texts := insights(llm, list(shown.values()))):
            return []
        ids = client.ask(reflection.AddInsights(texts, list(shown)))
        with already_stored("the reflection"):
            return list(filter(None, (client.read(episodes.get, one) for one in ids)))
