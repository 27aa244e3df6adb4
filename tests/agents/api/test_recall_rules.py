"""The rules that any ranking must keep, over generated histories: small, and past the shortlist's size."""

from datetime import timedelta

import numpy as np
import pytest
from answers import ids, texts, utc

from mnemolog.projections.search.ranking import SCORE_ALL_UP_TO

WORDS = [
    start + end
    for start in ("ba", "do", "ki", "lu", "me", "pa", "ru")
    for end in ("bdo", "fku", "glo", "zzi")
]
TOWNS = ["Cork", "Derry", "Bergen", "Lyon", "Porto", "Graz", "Turku"]


def chatter(rng, count):
    return " ".join(rng.choice(WORDS, count))


def request_in_english(rng):
    verbs, things = (
        ["Proofread", "Shorten", "Translate", "Print"],
        ["essay", "invoice", "poem", "menu", "memo"],
    )
    return f"{rng.choice(verbs)} the {rng.choice(things)} on page {rng.integers(2, 90)}, please."


def day(rng):
    return utc(2021, 1, 1) + timedelta(int(rng.integers(700)))


class History:
    def __init__(self, db, seed, size, said=lambda rng: chatter(rng, rng.integers(3, 12))):
        self.db, self.rng, self._size, self._said = db, np.random.default_rng(seed), size, said

    def bury(self, planted):
        """Store these at random places among unrelated turns, and return their ids."""
        rng = self.rng
        turns = [{"text": self._said(rng), "speaker": "user", "at": day(rng)} for _ in range(self._size)]
        turns += [{"speaker": "user", **turn} for turn in planted]
        order = rng.permutation(len(turns))
        stored = self.db.observe_many({**turns[n], "session": f"s{at // 8}"} for at, n in enumerate(order))
        return [stored[at] for at in order.argsort()[self._size :]]


@pytest.fixture(
    params=[(0, 5), (1, 60), (2, 400), (3, SCORE_ALL_UP_TO + 200), (4, 40, "minilm")],
    ids=str,
)
def history(request, open_local):
    """With MiniLM the reader is on as well, and that needs real words."""
    seed, size, *encoder = request.param
    if encoder:
        return History(open_local(encoder=encoder[0], encode_wait=60), seed, size, request_in_english)
    return History(open_local(extractor="rules"), seed, size)


def test_what_holds_comes_before_what_it_replaced_unless_the_past_is_asked_for(history):
    db, towns = history.db, history.rng.permutation(TOWNS)[: history.rng.integers(2, 5)]
    said = [f"I live in {towns[0]}.", *(f"I moved to {town}." for town in towns[1:])]
    stored = history.bury([{"text": text, "at": utc(2015 + n, 6, 1)} for n, text in enumerate(said)])
    matches = db.recall("Where do I live?").matches
    assert (matches[0].episode_id, matches[0].outdated) == (stored[-1], False)
    assert {m.episode_id for m in matches if m.outdated} == set(stored[:-1]) & {m.episode_id for m in matches}
    assert ids(db.recall("Where did I live in 2015?"))[0] == stored[0]
    assert ids(db.recall("Where did I use to live?"))[0] in stored[:-1]


def test_a_date_picks_out_its_period_among_like_episodes(history):
    db, rng = history.db, history.rng
    days = [utc(2020, month, int(rng.integers(1, 29))) for month in range(1, 13)]
    stored = history.bury([{"text": f"We discussed the {chatter(rng, 1)}x plan.", "at": at} for at in days])
    n = int(rng.integers(2, 9))
    at, later = days[n], days[n + 2]
    for when, wanted in {
        f"on {at.day} {at:%B %Y}": stored[n : n + 1],
        f"on {at:%Y-%m-%d}": stored[n : n + 1],
        f"in {at:%b %Y}": stored[n : n + 1],
        f"before {at:%B %Y}": stored[:n],
        f"after {at:%B %Y}": stored[n + 1 :],
        f"since {at:%B %Y}": stored[n:],
        f"between {at:%B} and {later:%B %Y}": stored[n : n + 3],
    }.items():
        assert set(ids(db.recall(f"What did we discuss {when}?", k=len(wanted)))) == set(wanted), when


def test_the_only_episode_with_a_rare_word_is_first_however_long(history):
    rng, lengths = history.rng, {"zeugma": 3, "quokka": 300, "tamarisk": 5000}
    said = [f"{chatter(rng, size)} {word} {chatter(rng, size)}" for word, size in lengths.items()]
    for word, wanted in zip(lengths, history.bury([{"text": text} for text in said]), strict=True):
        for cue in (word, f"What did I say about the {word}?", f"{word} {WORDS[0]}"):
            assert ids(history.db.recall(cue))[0] == wanted, cue


def test_confidence_describes_its_own_match(history):
    db, rng = history.db, history.rng
    wanted = history.bury([{"text": f"{chatter(rng, 3000)} quokka"}, {"text": "The red kayak leaks."}])
    for cue, one in zip(("quokka", "Why does my red kayak leak?"), wanted, strict=True):
        sure = [match.episode_id for match in db.recall(cue).matches if not match.low_confidence]
        assert sure == ids(db.recall(cue, min_confidence=0.3)) == [one]
    assert all(match.low_confidence for match in db.recall("volcano trumpet").matches)


@pytest.mark.parametrize(
    "names",
    [
        ["2.1.3", "3.1.2", "1.2.3", "2.3.1", "2.1.3.1", "12.1.3"],
        ["10.0.1.2", "10.0.2.1", "10.1.0.2"],
        ["OPS-12-7", "OPS-7-12"],
        ["ana.berg@example.org", "berg.ana@example.org"],
        ["get_user_id", "get_id_user"],
        ["C++", "C#"],
    ],
)
def test_an_identifier_is_found_whole(open_local, names):
    db = open_local(extractor="rules")
    stored = db.observe_many(f"Notes on {name}." for name in names)
    for cue in ("{}", "what do the notes say about {}?"):
        assert [ids(db.recall(cue.format(name)))[0] for name in names] == stored


def test_a_version_is_the_same_with_a_v(open_local):
    db = open_local(extractor="rules")
    stored = db.observe_many(["Shipped v2.1.3", "Shipped 3.1.2", "Shipped 2.3.1"])
    assert [ids(db.recall(cue))[0] for cue in ("2.1.3", "v3.1.2")] == stored[:2]


def test_a_name_is_found_without_its_accents(open_local):
    names = {"Soren": "Søren", "Lukasz": "Łukasz", "Dorde": "Đorđe", "Yildiz": "Yıldız", "Thora": "Þóra"}
    db = open_local(extractor="rules")
    db.observe_many(f"Met {name}" for name in names.values())
    assert [texts(db.recall(plain))[0] for plain in names] == [f"Met {name}" for name in names.values()]


@pytest.mark.parametrize("encoder", ["lexical", "minilm"])
def test_rewordings_leave_room_for_a_second_preference(open_local, encoder):
    db, second = open_local(encoder=encoder, extractor="rules"), "I prefer short answers."
    endings = [".", " everywhere.", " in my editor.", ", always.", " at night.", " on my phone.", " too."]
    said = [f"I prefer dark mode{ending}" for ending in endings]
    said += ["Dark mode is my preference.", "My preference is dark mode.", "I really prefer dark mode."]
    db.observe_many({"text": text, "speaker": "user", "session": text} for text in [second, *said])
    db.flush()
    assert second in texts(db.recall("What are my preferences?", k=5))
