"""The names in a sentence, their types as far as the wording shows them, and the aliases given to them."""

from mnemolog.projections.semantic import english
from mnemolog.projections.semantic.names import can_be_name, can_be_nickname
from mnemolog.workers.extraction.findings import Findings
from mnemolog.workers.extraction.phrases import Phrase, Reader

_TYPES = {
    word: concept_type
    for concept_type, listed in {
        "person": "mr mrs ms dr prof",
        "organisation": "inc ltd llc corp gmbh university college bank institute company foundation labs",
        "place": "city street park lake mount mountains river island beach valley canyon coast",
        "event": "festival conference summit cup olympics marathon fair expo",
    }.items()
    for word in listed.split()
}
_GREETINGS = english.words("hi hey hello thanks dear congrats bye")
# What follows "call me" to say when or how, or to make a figure of speech.
# What follows "my name is" to say something about the name.
_ALIAS_CUES = english.words("known aka a.k.a call goes go nicknamed")
_ALIAS_WORDINGS = (["known", "as"], ["aka"], ["a.k.a", "."], ["a.k.a"], ["goes", "by"], ["nicknamed"])
_ALIAS_LEAD = english.words(", ( who is 's also better")
_CALLERS = english.words("can just please friends everyone everybody people they , - but and so")


def find_names(reader: Reader, findings: Findings) -> None:
    """A capital that opens a sentence proves nothing, so such a word counts only as part of a statement."""
    tokens, words, end = reader.tokens, reader.words, 0
    for i in range(reader.length):
        if tokens[i] == words[i] or tokens[i] == "I":
            continue
        opens = i == 0 or not (words[i - 1].isalnum() or words[i - 1] in (",", "("))
        if i < end or (opens and words[i] not in _TYPES) or words[i] in english.MONTHS:
            continue
        name = reader.name(i)
        if name is None or (name.end == i + 1 and (opens or words[i] in english.NOT_NAMES)):
            continue
        end = name.end
        before = words[i - 2] if words[i - 1] == "," else words[i - 1]
        if before in english.PEOPLE or before in _GREETINGS:
            findings.mention(name.text, "person")
        else:
            findings.mention(name.text, _TYPES.get(words[end - 1]) or _TYPES.get(words[i], "other"))


def find_aliases(reader: Reader, findings: Findings, length: int) -> None:
    """Among the first `length` tokens: "Robert, also known as Bob" and "call me Bob"."""
    words = reader.words
    if _ALIAS_CUES.isdisjoint(words):
        return
    end = 0
    for i in range(length):
        calls_me = words[i : i + 2] == ["call", "me"] and (i == 0 or words[i - 1] in _CALLERS)
        if calls_me or words[i : i + 3] == ["i", "go", "by"]:
            if (own := reader.name(i + (2 if calls_me else 3))) and _is_nickname(reader, own):
                findings.mention(findings.speaker, "person", own.text)
        elif i >= end and (name := reader.name(i)):
            end = name.end
            if alias := alias_after(reader, end):
                findings.mention(name.text, alias=alias.text)


def alias_after(reader: Reader, i: int) -> Phrase | None:
    i = reader.skip(i, _ALIAS_LEAD)
    for wording in _ALIAS_WORDINGS:
        if reader.words[i : i + len(wording)] == wording:
            alias = reader.noun_phrase(i + len(wording))
            if alias is None or not alias.is_name or not can_be_name(alias.text.lower()):
                return None
            return alias if wording != ["goes", "by"] or _is_nickname(reader, alias) else None
    return None


def _is_nickname(reader: Reader, phrase: Phrase) -> bool:
    """A name ends its phrase, unlike the capitals in "call me Pacific time" or "I go by Tom's shop"."""
    after = reader.words[phrase.end]
    goes_on = after in ("'s", "every", "each") or (
        after[:1].isalnum() and after not in english.FUNCTION_WORDS
    )
    return not goes_on and can_be_nickname(phrase.text.lower())
