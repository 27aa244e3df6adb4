"""From the concept that a caller names to what each scope is searched for. It runs at the caller.

A name is looked for in every field. A label, such as the speaker `user`, stands for someone else in the next
scope and is an everyday word in this one, so it selects only its bearer's turns and facts.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from mnemolog.actors.requests.erasure.names import KnownNames, MayHaveAliases
from mnemolog.client.scope_client import ScopeClient
from mnemolog.eventlog.errors import InvalidInputError, NotFoundError
from mnemolog.projections.erasure import aliases
from mnemolog.projections.erasure.aliases import Alias, Bearer, Known, Search
from mnemolog.projections.semantic import english, names
from mnemolog.projections.semantic.triples import name_key

_IS_A_LABEL = "a speaker's label is not looked for in text"


def for_concept(
    client: ScopeClient, concept: str | int, scope_ids: Sequence[str], local_nicknames: bool = False
) -> dict[str, Search]:
    """The search for each scope, from what those scopes and the ones shared with the caller's know.

    With `local_nicknames`, an alias of one word holds only where it was given, even if it was defined.
    """
    control = client.connection.control()
    asked = dict.fromkeys([*scope_ids, *control.shared_with(client.scope_id)])
    known = _ask(client, concept, asked)
    key = name_key(concept) if isinstance(concept, str) else next((one.key for one in known if one.key), None)
    if key is None:
        raise NotFoundError(f"there is no concept {concept} in this scope")
    store = _Store(known, key, local_nicknames)
    if store.speaking(key) and _is_label(client, key, known):
        store.start_in(_scope_meant(client, concept, store.speaking(key).intersection(scope_ids)))
    else:
        store.start_everywhere()
    return {scope_id: store.search(scope_id, control.shared_with(scope_id)) for scope_id in scope_ids}


def _ask(client: ScopeClient, concept: str | int, scope_ids: Collection[str]) -> list[Known]:
    request = KnownNames(concept)
    if isinstance(concept, int) or names.is_role(name_key(concept)):
        return client.ask_scopes(request, scope_ids)
    first = worth_asking(client, scope_ids)
    known = client.ask_scopes(request, first)
    defined = ((one, alias) for one in known for alias in one.aliases if alias.evidence == "defined")
    if any(not one.speakers.isdisjoint((alias.name, alias.alias)) for one, alias in defined):
        # Whether such a speaker is a label depends on who speaks elsewhere.
        known += client.ask_scopes(request, sorted(set(scope_ids).difference(first)))
    return known


def _is_label(client: ScopeClient, speaker: str, known: list[Known]) -> bool:
    """Whether it is a plain role, or different people go by it anywhere in the store."""
    if speaker in english.ROLES:
        return True
    if not _people_called(speaker, known):
        return False
    others = holders(client).difference(one.scope_id for one in known)
    people = _people_called(speaker, known + client.ask_scopes(KnownNames(speaker), sorted(others)))
    fullest = max(people, key=len)
    return any(not words <= fullest for words in people)


def _people_called(speaker: str, known: list[Known]) -> list[set[str]]:
    """The words of each full name that was given for the speaker and is unlike it."""
    given = (alias for one in known for alias in one.aliases if alias.name == speaker)
    return [
        set(alias.alias.split())
        for alias in given
        if alias.introduces or (alias.evidence == "defined" and " " in alias.alias)
        if names.is_role(speaker) or not aliases.are_alike(speaker, alias.alias)
    ]


def _scope_meant(client: ScopeClient, concept: str | int, speaking: set[str]) -> set[str]:
    """A label's id is the same in every scope, so it means the caller's own concept."""
    if isinstance(concept, int) and client.scope_id in speaking:
        return {client.scope_id}
    if len(speaking) > 1:
        raise InvalidInputError(
            f"this concept is a speaker's label in {len(speaking):,} scopes, and may be a different person "
            "in each; give the person's name or one scope, or take every such turn with "
            "QueryPattern(speaker=...)"
        )
    return speaking


def _respellings(key: str) -> list[str]:
    """The name without its accents, its spaces or both. These may be someone else's name."""
    letters = (char for char in unicodedata.normalize("NFD", key) if not "\u0300" <= char <= "\u036f")
    plain = name_key("".join(letters))
    return sorted({plain, plain.replace(" ", ""), key.replace(" ", "")} - {key, ""})


class _Store:
    """Follows aliases from one key, scope by scope."""

    def __init__(self, known: list[Known], key: str, local_nicknames: bool) -> None:
        self._local_nicknames = local_nicknames
        self._known, self._key = {one.scope_id: one for one in known}, key
        self._speaking: defaultdict[str, set[str]] = defaultdict(set)
        self._uses: defaultdict[str, list[tuple[Known, Alias]]] = defaultdict(list)
        for one in known:
            for speaker in one.speakers:
                self._speaking[speaker].add(one.scope_id)
            for alias in one.aliases:
                if alias.evidence != "false":
                    self._uses[alias.name].append((one, alias))
                    self._uses[alias.alias].append((one, alias))
        self._everywhere: set[str] = set()
        self._names: defaultdict[str, set[str]] = defaultdict(set)  # these three are by scope
        self._labels: defaultdict[str, set[Bearer]] = defaultdict(set)
        self._doubted: defaultdict[str, set[str]] = defaultdict(set)
        self._near: dict[str, str] = {}
        self._anywhere = Search(key, ())

    def speaking(self, key: str) -> set[str]:
        """The scopes that have such a speaker."""
        return set(self._speaking[key])

    def start_in(self, scope_ids: set[str]) -> None:
        """Follow a label from the scope in which it was meant."""
        for scope_id in scope_ids:
            if self._is_shared(self._known[scope_id]):
                raise InvalidInputError(
                    "several people speak under this label in the scope; give the person's name, or take "
                    "every such turn with QueryPattern(speaker=...)"
                )
        self._spread(scope_ids)

    def start_everywhere(self) -> None:
        """Follow a name from every scope that has an alias for it."""
        self._everywhere.add(self._key)
        self._spread({one.scope_id for one, _ in self._uses[self._key]})
        for one in self._known.values():
            self._doubted[one.scope_id].update(
                alias.alias for alias in one.aliases if alias.name == self._key and alias.evidence == "false"
            )

    def search(self, scope_id: str, shared: list[str]) -> Search:
        """A name that holds in a team's scope holds in its members' too."""
        local = {name for one in (scope_id, *shared) for name in self._names.get(one, ())}
        labels, doubted = self._labels.get(scope_id, set()), self._doubted.get(scope_id, set())
        if not (local or labels or doubted):
            return self._anywhere
        near = self._near | dict.fromkeys(doubted, "too little shows that it is an alias")
        near |= {label.key: _IS_A_LABEL for label in labels}
        return self._search(local, labels, near)

    def _search(self, local: set[str], labels: Iterable[Bearer], near: dict[str, str]) -> Search:
        followed = self._everywhere | local
        return Search(
            self._key,
            tuple(sorted(followed, key=lambda name: (name != self._key, -len(name), name))),
            tuple(sorted(labels, key=str)),
            tuple(sorted(pair for pair in near.items() if pair[0] not in followed)),
        )

    def _is_shared(self, known: Known) -> bool:
        return any(alias.name == self._key and alias.row in known.bearers for alias in known.aliases)

    def _spread(self, scope_ids: set[str]) -> None:
        reached = {one: self._follow(self._known[one], {self._key}) for one in scope_ids}
        found = {self._key, *(bearer.key for part in reached.values() for bearer in part)}
        for scope_id, part in reached.items():
            for name, defined in self._record(self._known[scope_id], part, found).items():
                # Each scope's user has a sister of their own.
                is_local = (self._local_nicknames and name.isalpha()) or (
                    names.is_relation(name) and not defined
                )
                if (defined or " " in name) and not is_local and not self._is_contested(name, found):
                    self._everywhere.add(name)
        # What other scopes add to those names holds only there, so that no chain runs on through the store.
        for scope_id in {one.scope_id for name in self._everywhere for one, _ in self._uses[name]}:
            known = self._known[scope_id]
            self._record(known, self._follow(known, self._everywhere), found)
        parts = (word for word in self._key.split() if len(word) > 2 and names.can_be_nickname(word))
        self._near = dict.fromkeys(
            parts if self._key in self._everywhere else (), "it is only part of the name"
        )
        if self._key in self._everywhere:
            self._near |= dict.fromkeys(_respellings(self._key), "it is another spelling of the name")
        # A label that only one scope has may be an account's id, which other scopes quote.
        own = (one.key for part in self._labels.values() for one in part if len(self._speaking[one.key]) == 1)
        self._near |= {key: _IS_A_LABEL for key in own if not names.is_role(key)}
        local = (name for part in self._names.values() for name in part)
        self._near |= dict.fromkeys(local, "it is an alias only in another scope")
        self._anywhere = self._search(set(), (), self._near)

    def _follow(self, known: Known, seeds: set[str]) -> dict[Bearer, bool]:
        """All that the scope's aliases lead to, and for each whether definitions alone do."""
        steps: defaultdict[Bearer, list[tuple[Bearer, Alias]]] = defaultdict(list)
        for alias in known.aliases:
            person = None if alias.row is None else known.bearers.get(alias.row)
            ends = Bearer(alias.name, person), Bearer(alias.alias)
            steps[ends[0]].append((ends[1], alias))
            if person != aliases.NOBODY:
                steps[ends[1]].append((ends[0], alias))
        reached = {bearer: True for bearer in (*steps, *map(Bearer, seeds)) if bearer.key in seeds}
        waiting = list(reached)
        while waiting:
            here = waiting.pop()
            for there, alias in steps[here]:
                # A caller who asks for the alias itself bears out that it is a name.
                if alias.evidence == "false" or (alias.evidence == "weak" and alias.alias not in seeds):
                    if there.key == alias.alias:
                        self._doubted[known.scope_id].add(alias.alias)
                    continue
                if self._leads_to_another(known, here, there, alias, seeds):
                    self._doubted[known.scope_id].add(there.key)
                    continue
                defined = reached[here] and alias.evidence == "defined"
                if there not in reached or defined > reached[there]:
                    reached[there] = defined
                    waiting.append(there)
        return reached

    @staticmethod
    def _leads_to_another(known: Known, here: Bearer, there: Bearer, alias: Alias, seeds: set[str]) -> bool:
        """Whether the step goes back from an alias that two people have, to the one who was not meant."""
        if here.key != alias.alias or here.key in seeds:
            return False
        holders = {
            (one.name, None if one.row is None else known.bearers.get(one.row))
            for one in known.aliases
            if one.alias == here.key and one.evidence != "false"
        }
        return len(holders) > 1 and there.key not in seeds and not alias.introduces

    def _record(self, known: Known, reached: dict[Bearer, bool], found: set[str]) -> dict[str, bool]:
        """Sort what was reached into labels and names. Returns the names that may hold in other scopes."""
        portable = {}
        for bearer, defined in reached.items():
            key = bearer.key
            if key in self._everywhere:
                continue
            if self._stands_in(known, bearer, defined, found):
                self._labels[known.scope_id].add(bearer)
                continue
            self._names[known.scope_id].add(key)
            if defined or key not in known.speakers:
                portable[key] = defined
        return portable

    def _stands_in(self, known: Known, bearer: Bearer, defined: bool, found: set[str]) -> bool:
        """Whether it is a label here. A speaker is one until something shows that it is a name."""
        key = bearer.key
        if key == self._key or bearer.person is not None or names.is_role(key):
            return True
        if key not in known.speakers:
            return False
        own = [alias for alias in known.aliases if key in (alias.name, alias.alias)]
        others = {end for alias in own if alias.evidence != "false" for end in alias[:2]} - {key}
        if any(set(key.split()) <= set(other.split()) or other in key.split() for other in others):
            return False  # "Ana" says "My name is Ana Ruiz"
        if self._is_contested(key, found):
            return True
        if defined:
            elsewhere = self._speaking[key] - {one.scope_id for one, _ in self._uses[key]}
            return bool(elsewhere) and not any(aliases.are_alike(key, other) for other in others)
        if all(alias.row is None or alias.alias == key for alias in own):
            return False  # others call them so: "Robert, also known as Bob"
        return key not in known.addressed or any(alias.introduces for alias in own)

    def _is_contested(self, key: str, found: set[str]) -> bool:
        """Whether some scope has it stand for someone else."""
        return any(
            alias.name not in found and alias.name not in one.speakers
            if alias.alias == key
            else alias.alias not in found and (alias.row is not None or " " in alias.alias) and " " not in key
            for one, alias in self._uses[key]
        )


_LOAD_ALL_UP_TO = 64


def holders(client: ScopeClient) -> set[str]:
    """The scopes that may have an alias, told from the log so that the rest need not be loaded."""
    return set[str]().union(*client.ask_every_partition(MayHaveAliases()))


def worth_asking(client: ScopeClient, scope_ids: Collection[str]) -> list[str]:
    """The scopes that may have an alias; all of them, if they are few."""
    if len(scope_ids) <= _LOAD_ALL_UP_TO:
        return list(scope_ids)
    found = holders(client)
    return [scope_id for scope_id in scope_ids if scope_id in found]
