"""What a speaker's label selects in the scope where it stands for the person to be erased."""

import numpy as np

from mnemolog.projections.columns import position
from mnemolog.projections.erasure import aliases
from mnemolog.projections.erasure.aliases import Bearer
from mnemolog.projections.scope import Scope
from mnemolog.projections.semantic.english import FIRST_PERSON
from mnemolog.projections.semantic.triples import name_key


def selected_by(scope: Scope, label: Bearer) -> dict[int, str]:
    """The ids of the bearer's turns, and of the facts and beliefs about the label, each with its field."""
    episodes, given = scope.episodes, list(aliases.aliases_in(scope))
    rows, bearers = aliases.turns_of(scope, label.key), aliases.bearers_of(scope, label.key, given)
    if bearers is not None:
        rows = [row for row in rows if label.person is not None and bearers.get(row) == label.person]
    facts = _facts_about(scope, label.key)
    telling = {position(episodes.ids, origin) for origin in scope.facts.origins[list(facts)].tolist()}
    # Notes and documents have no speaker either, so such an episode must show that it is theirs.
    speaks_unlabelled = any(
        one.name == label.key and one.row is not None and episodes.speakers[one.row] is None for one in given
    )
    found = {
        int(episodes.ids[row]): "speaker"
        for row in rows
        if episodes.speakers[row] is not None
        or row in telling
        or (speaks_unlabelled and FIRST_PERSON.search(episodes.texts[row]))
    }
    if bearers is None:
        found |= {int(scope.facts.ids[row]): field for row, field in facts.items()}
        for entry in scope.beliefs.entries:
            if _is_about(name_key(getattr(entry.event, "subject", None) or ""), label.key):
                found[entry.id] = "subject"
    return found


def _facts_about(scope: Scope, label: str) -> dict[int, str]:
    """By row. As an extracted object the word is seldom the person: "Bo is a customer"."""
    facts = scope.facts
    codes, wordings = facts.wordings.codes, list(enumerate(facts.wordings.distinct))
    subjects = np.isin(codes, [code for code, key in wordings if _is_about(key[0], label)])
    valued = [code for code, key in wordings if key[2] == label and key[1] not in ("is", "is_a")]
    objects = np.isin(codes, valued) & (facts.stated == 1)
    return {
        row: "subject" if subjects[row] else "object" for row in np.flatnonzero(subjects | objects).tolist()
    }


def _is_about(subject: str, label: str) -> bool:
    return subject == label or subject.startswith(f"{label}'s ")
