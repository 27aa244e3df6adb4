"""English as the extractors need it: tokens, verb forms and closed classes of words."""

import re


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# A quotation is one token, so that nothing in it is read as the speaker's own statement.
_TOKEN = re.compile(r"""\w++(?:[-./:&@+]\w++|'(?!(?i:s|m|re|ve|ll|d)\b)\w++)*+[+#]*+|'\w+|"[^"]*"|\S""")
_CONTRACTIONS = {
    "'m": ("am",),
    "'re": ("are",),
    "'ve": ("have",),
    "'ll": ("will",),
    "'d": ("would",),
    "im": ("I", "am"),
    "ive": ("I", "have"),
    "cannot": ("can", "not"),
    "won't": ("will", "not"),
    **{
        stem + ending: ("can" if stem == "ca" else stem, "not")
        for stem in words("do does did is are was were has have had ca could would should must")
        for ending in ("n't", "nt")
    },
}
_CONTRACTED = frozenset(_CONTRACTIONS)


def tokens(sentence: str) -> list[str]:
    """Words and marks, with contractions written out. "'s" stays, as it has three meanings."""
    return tokens_and_words(sentence)[0]


def tokens_and_words(sentence: str) -> tuple[list[str], list[str]]:
    """The `tokens`, and the same in lower case."""
    found = _TOKEN.findall(sentence)
    lower = list(map(str.lower, found))
    if _CONTRACTED.isdisjoint(lower):
        return found, lower
    found = [part for i, word in enumerate(lower) for part in _CONTRACTIONS.get(word) or (found[i],)]
    return found, list(map(str.lower, found))


_IRREGULAR = {
    base: (past, participle)
    for base, past, participle in (
        forms.split("/")
        for forms in words(
            """be/was/been begin/began/begun build/built/built buy/bought/bought come/came/come
            drink/drank/drunk drive/drove/driven eat/ate/eaten fly/flew/flown go/went/gone grow/grew/grown
            have/had/had know/knew/known lead/led/led lose/lost/lost make/made/made meet/met/met
            read/read/read run/ran/run sell/sold/sold speak/spoke/spoken take/took/taken
            teach/taught/taught win/won/won write/wrote/written get/got/gotten see/saw/seen
            leave/left/left find/found/found give/gave/given do/did/done prefer/preferred/preferred
            enrol/enrolled/enrolled feel/felt/felt put/put/put keep/kept/kept spend/spent/spent
            think/thought/thought bring/brought/brought hear/heard/heard become/became/become"""
        )
    )
}
_DOUBLING = words("run win begin prefer enrol swim shop jog chat knit travel")


def inflect(verb: str, form: str) -> str:
    """A verb's "base", "third", "ing", "past" or "participle" form."""
    consonant_y = verb.endswith("y") and verb[-2:-1] not in "aeiou"
    if form == "base":
        return verb
    if form == "third":
        if verb == "have":
            return "has"
        return verb[:-1] + "ies" if consonant_y else verb + ("es" if verb.endswith(("ch", "o")) else "s")
    if form == "ing":
        silent_e = verb.endswith("e") and not verb.endswith("ee") and verb != "be"
        doubled = verb[-1] if verb in _DOUBLING and verb != "travel" else ""
        return (verb[:-1] if silent_e else verb + doubled) + "ing"
    if verb in _IRREGULAR:
        return _IRREGULAR[verb][form == "participle"]
    return verb[:-1] + "ied" if consonant_y else verb.removesuffix("e") + "ed"


PAST_FORMS = frozenset(past for past, _ in _IRREGULAR.values()) | {"were"}
PARTICIPLES = frozenset(participle for _, participle in _IRREGULAR.values())
NEGATORS = words("not never")
BE_NOW = words("am is are 's")
MODALS = words("will would can could shall should may might must gonna wanna gotta")
AUXILIARIES = BE_NOW | MODALS | words("was were be been do does did have has had")
ARTICLES = words("a an the")
DETERMINERS = ARTICLES | words(
    """my our your his her its their this that these those some any no every each all both another other
    such many much more most few several lots less either neither enough"""
)
PRONOUNS = words(
    """i you he she it we they me him us them myself yourself himself herself itself ourselves themselves
    mine yours ours theirs someone anyone everyone nobody somebody anybody everybody none something anything
    everything nothing y'all ya u em 'em there here"""
)
FIRST_PERSON = re.compile(r"\b(?:I|(?i:me|my|mine|myself|we|our|ours)|us)\b")
QUESTION_WORDS = words("what who whom whose which when where why how whatever whenever wherever whoever")
PREPOSITIONS = words(
    """of in on at to for with from by about as into onto over under after before during since until till
    through throughout around near between among against without within across along behind beyond like
    than via per towards toward up down out off outside inside despite except called named"""
)
CONJUNCTIONS = words("and but or nor so because cause cuz though although while whereas yet plus if unless")
# Adverbs that leave a statement as true as it was.
ADVERBS = words(
    """really just also still always actually recently finally currently now absolutely totally definitely
    truly even already usually often mostly mainly simply honestly personally very super quite pretty too
    especially particularly generally normally regularly originally officially strongly highly severely
    deeply genuinely seriously lately then again anymore nowadays once twice together back ever only
    strictly happily daily"""
)
FILLERS = words(
    """yes yeah yep yup oh ah well wow hey hi hello thanks ok okay anyway anyways btw fyi haha lol sure
    sorry please congrats congratulations woah whoa aw aww hmm nope luckily unfortunately sadly"""
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
TIME_WORDS = words("yesterday today tomorrow tonight last next ago earlier later soon") | set(WEEKDAYS)
FUNCTION_WORDS = (
    (AUXILIARIES | NEGATORS | DETERMINERS | PRONOUNS | QUESTION_WORDS | PREPOSITIONS | CONJUNCTIONS)
    | (ADVERBS | TIME_WORDS | FILLERS)
    | words("instead sometimes rarely hardly barely almost nearly best away ourselves right")
)
NUMBERS = {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"), 1
    )
}

PEOPLE = words(
    """sister brother mother father mom mum dad son daughter wife husband partner girlfriend boyfriend
    fiance fiancee aunt uncle cousin niece nephew grandma grandpa grandmother grandfather friend buddy
    colleague coworker boss manager neighbour neighbor roommate teacher mentor doctor dentist sis hubby"""
)
# What a transcript calls someone in place of a name.
ROLES = words(
    """user assistant system human ai bot agent tool model customer client caller patient guest visitor member
    speaker participant operator admin student teacher tutor doctor therapist interviewer interviewee
    candidate player host buyer seller employee manager support anonymous unknown person me you"""
)
PETS = words("dog cat puppy pup kitten pet horse rabbit hamster parrot turtle snake")
GROUPS = words("kids children parents family friends team company dogs cats pets")
RELATIONS = PEOPLE | PETS
OCCASIONS = words(
    """concert conference workshop meeting party wedding festival parade fair show class event game match
    convention tournament summit lecture seminar meetup gig exhibition"""
)

# Adjectives of opinion and emphasis, which would keep "a great book" apart from "a book".
PRAISE = words(
    """amazing awesome great cool nice lovely wonderful fantastic incredible beautiful gorgeous cute adorable
    good fun exciting interesting special huge big little new whole real sweet epic stunning powerful
    inspiring delicious favourite favorite own really very super pretty quite"""
)
# Nouns that mean nothing away from their conversation, or that mostly come in idioms.
VAGUE = words(
    """thing things stuff one ones lot lots bit ton tons bunch couple kind kinds sort type way ways time times
    day days week weeks weekend month months year years night morning evening moment moments while idea ideas
    chance chances opportunity opportunities blast fun look point sense difference impact part place places
    spot pic pics picture pictures photo photos shot feeling feelings thought thoughts question questions
    problem problems issue issues trouble doubt doubts clue plan plans goal goals dream dreams hope faith fear
    life lives world journey experience experiences progress decision choice mistake mistakes effort change
    changes news word words reminder source sign example step steps challenge challenges mind heart track
    touch support love joy peace passion energy power strength vibe vibes luck reason rest memories
    memory people others person guy guys home bed sleep work same first fact end side color colors colour
    colours view deal must key gift blessing inspiration motivation positivity friends connection
    connections being having getting seeing hearing doing going making taking trying looking finding keeping
    giving bringing putting knowing thinking start mix respect wish wishes theme wrong well crazy fine hard"""
)
# Words that open sentences without being names.
NOT_NAMES = (FUNCTION_WORDS | VAGUE | PRAISE | set(MONTHS) | set(NUMBERS)) | words(
    """family nature art music dance kindness success failure sounds looks seems feels means glad happy
    thank let keep take check tell say go come get make try remember note maybe perhaps appreciate agreed
    exactly true same gotcha bye goodbye cheers dear god omg long small hard self-care community education
    teamwork patience practice exercise health money confidence determination gratitude"""
)
TITLES = words("dr doctor mr mrs ms miss prof professor")
