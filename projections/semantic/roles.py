"""The words for what someone is to a speaker, and for speakers that are programs."""

from mnemolog.projections.semantic.english import words
from mnemolog.projections.semantic.triples import name_key

PETS = words("dog cat rabbit horse parrot hamster kitten tortoise")
# A person has one of these at a time, so a new one replaces the last.
ONE_AT_A_TIME = words(
    """wife husband partner spouse girlfriend boyfriend fiance fiancee fiancé fiancée manager boss supervisor
    advisor doctor gp dentist therapist physio landlord landlady vet accountant lawyer"""
)
KIN = words("mother father sister brother son daughter grandmother grandfather grandson granddaughter baby")
# "My sister" means the one that was named, for as long as only one is.
LINKED = ONE_AT_A_TIME | KIN | PETS | words("roommate flatmate")
PEOPLE = LINKED | words("aunt uncle cousin niece nephew friend colleague neighbour kid kids parents")
# Anything else that someone has, such as a tutor, a bank or a rent, is taken to be one at a time.
SEVERAL = (PEOPLE - ONE_AT_A_TIME) | words(
    """child children twin twins boy girl youngest eldest oldest mate pal kitty hen pet client customer
    student pupil stepson stepdaughter grandkid grandchild teammate classmate housemate"""
)
OTHER_WORDS = {  # each with the usual one
    **dict.fromkeys(("mom", "mum", "mommy", "mama"), "mother"),
    **dict.fromkeys(("dad", "daddy", "papa"), "father"),
    **dict.fromkeys(("grandma", "granny", "gran"), "grandmother"),
    "grandpa": "grandfather",
    "sis": "sister",
    "hubby": "husband",
    "gf": "girlfriend",
    "bf": "boyfriend",
    "coworker": "colleague",
    "buddy": "friend",
    "neighbor": "neighbour",
    "pup": "dog",
    "puppy": "dog",
}
PARTNERS = words("partner wife husband spouse girlfriend boyfriend gf bf fiance fiancee")
_SAME_ROLE = {
    **dict.fromkeys(PARTNERS, "partner"),
    **dict.fromkeys(words("boss lead"), "manager"),
    **dict.fromkeys(words("gp dr doc"), "doctor"),
    **dict.fromkeys(words("advisor adviser"), "supervisor"),
    "landlady": "landlord",
}
_PROGRAMS = words("assistant ai bot chatbot model system developer tool function")


def of_predicate(predicate: str) -> str | None:
    """The "sister" of `has_sister`."""
    return predicate[4:] if predicate.startswith("has_") and predicate != "has_condition" else None


def usual(role: str) -> str:
    """One word for those that fill the same place in a life: a wife takes the place of a girlfriend."""
    return _SAME_ROLE.get(role, role)


def is_program(speaker: str | None) -> bool:
    return speaker is not None and name_key(speaker) in _PROGRAMS
