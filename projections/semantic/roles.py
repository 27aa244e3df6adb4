"""The words for what someone is to a speaker, and for speakers that are programs."""

from mnemolog.projections.semantic.english import words
from mnemolog.projections.semantic.triples import name_key

PETS = words("dog cat rabbit horse parrot hamster kitten tortoise")
# A person has one of these at a time, so a new one replaces the last.
ONE_AT_A_TIME = words(
    """wife husband partner spouse girlfriend boyfriend fiance fiancee fiancé fiancée manager boss supervisor
    advisor doctor gp dentist therapist physio landlord landlady vet accountant lawyer"""
)
_KIN = words("mother father sister brother son daughter grandmother grandfather grandson granddaughter baby")
# "My sister" means the one that was named, for as long as only one is.
LINKED = ONE_AT_A_TIME | _KIN | PETS | words("roommate flatmate")
PEOPLE = LINKED | words("aunt uncle cousin niece nephew friend colleague neighbour kid kids parents")
_PROGRAMS = words("assistant ai bot chatbot model system developer tool function")


def of_predicate(predicate: str) -> str | None:
    """The "sister" of `has_sister`."""
    return predicate[4:] if predicate.startswith("has_") and predicate != "has_condition" else None


def is_program(speaker: str | None) -> bool:
    return speaker is not None and name_key(speaker) in _PROGRAMS
