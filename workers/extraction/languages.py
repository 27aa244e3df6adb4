"""Telling the turns that are plainly in another language, in which an English model sees false facts."""

from mnemolog.projections.semantic import english

# None is an English word, a usual given name, or part of the names of places and dishes.
_OTHERS = english.words(
    """ich wir mein meine meinen meiner sind habe haben nicht kein keine keinen und eine einen wohnt heißt
    tengo tiene estoy está que hermano hermana gusta muy también
    je j'ai n'ai n'aime suis nous avec dans une habite
    sono sorella fratello abito anche
    meu minha não tenho
    ik mijn heb geen niet een woon woont heeft
    jag jeg och inte ikke är bor
    jestem mój moja się mieszkam mieszka
    benim değil yaşıyor saya tidak rehti rehta nahi"""
)
_SHARED = english.words("a i in no me to do so an am as at on of is was we my her here also had")
_ENGLISH = english.FUNCTION_WORDS - _SHARED
_FEWEST_WORDS = 3


def is_foreign(text: str) -> bool:
    """It has common words of another language, and none that only English has. A name counts for neither."""
    words = english.tokens(text)
    lower = [word.lower() for word in words]
    if len(words) < _FEWEST_WORDS or not _ENGLISH.isdisjoint(lower):
        return False
    others = _OTHERS.intersection([lower[0], *words[1:]])
    return len(others) >= max(len(_SHARED.intersection(lower)), 1)
