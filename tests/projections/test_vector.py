"""The public hypervector: its bits, which may never change, its algebra and its errors."""

import pickle
import random
from hashlib import sha256

import numpy as np
import pytest

from mnemolog import HV, InvalidInputError, Triple, bind_pair, bundle
from mnemolog.projections.semantic.triples import triples_signature

OAK, ELM, ASH = map(HV.from_name, ["oak", "elm", "ash"])


@pytest.mark.parametrize(
    ("hv", "expected"),
    [
        (OAK, "f74f628b9aef2fe1"),
        (HV.from_seed(bytes(range(32))), "7b632281dad0b319"),
        (bundle([OAK, ELM]), "cba615ea1741c42e"),
        (OAK.subtract(ELM, 0.5), "4994dabaf45a8adc"),
        (triples_signature([Triple("oak", "shades", "elm")]), "f1e93957b0a5dbed"),
    ],
)
def test_the_bits_never_change(hv, expected):
    assert sha256(bytes(hv)).hexdigest()[:16] == expected


@pytest.mark.parametrize("index", [0, 7, 63, 64, 8191, np.int64(4095), np.uint8(255)])
def test_bit_i_is_bit_i_of_the_little_endian_bytes(index):
    hv = HV.zero()
    hv.set_bit(index)
    hv.set_bit(index)
    assert bytes(hv) == (1 << int(index)).to_bytes(1024, "little")
    assert (hv.get_bit(index), list(hv.set_bits()), hv.active_dims()) == (True, [index], 1)
    hv.clear_bit(index)
    assert (hv.get_bit(index), hv) == (False, HV.zero())


def test_copies_are_equal_and_independent():
    copies = [
        HV(bytes(OAK)),
        HV(OAK.bits),
        pickle.loads(pickle.dumps(OAK)),
        HV.from_name("oak"),
        bundle([OAK]),
    ]
    assert set(copies) == {OAK}
    for copy in copies:
        copy.clear_bit(next(OAK.set_bits()))
        assert copy.hamming(OAK) == 1


def test_unrelated_vectors_are_half_alike():
    others = [ELM, HV.from_name("Oak"), HV.from_name(""), HV.from_name("\ud800"), HV.zero()]
    assert [OAK.similarity(other) for other in others] == pytest.approx([0.5] * 5, abs=0.03)
    assert (OAK.similarity(OAK), OAK.similarity(HV(~OAK.bits))) == (1, 0)
    assert OAK.hamming(ELM) == len(set(OAK.set_bits()) ^ set(ELM.set_bits()))


@pytest.mark.parametrize("seeded", [np.random.default_rng, random.Random])
def test_random_vectors_follow_their_generator(seeded):
    generator = seeded(1)
    assert HV.random(seeded(1)) == HV.random(generator) != HV.random(generator)
    assert HV.random() != HV.random()


def test_binding_is_its_own_inverse_and_keeps_distances():
    assert OAK.bind(ELM) == ELM.bind(OAK) == bind_pair(OAK, ELM)
    assert OAK.bind(ELM).bind(ELM) == OAK.bind(HV.zero()) == OAK
    assert OAK.bind(ASH).hamming(ELM.bind(ASH)) == OAK.hamming(ELM)


def test_a_bundle_is_the_majority_in_any_order():
    a, b, c = (set(hv.set_bits()) for hv in (OAK, ELM, ASH))
    assert set(bundle([OAK, ELM, ASH]).set_bits()) == a & b | a & c | b & c
    assert bundle([OAK, ELM]) == bundle(iter([ELM, OAK]))
    assert bundle([OAK] * 300 + [ELM] * 299) == OAK


def test_ties_favour_neither_input_nor_either_bit():
    pair = bundle([OAK, ELM])
    alike = [pair.similarity(hv) for hv in (OAK, ELM, HV.zero())]
    assert alike == pytest.approx([0.75, 0.75, 0.5], abs=0.03)


def test_subtracting_moves_away_in_proportion():
    start = bundle([OAK, ELM, ASH])
    alike = [start.subtract(OAK, alpha).similarity(OAK) for alpha in (0, 0.5, 1)]
    assert alike == pytest.approx([start.similarity(OAK), start.similarity(OAK) / 2, 0], abs=1e-3)
    assert start.subtract(OAK, 0) == start == bundle([OAK, ELM, ASH])


def test_a_triple_signature_keeps_roles_apart():
    forward, backward, respelled = (
        triples_signature([Triple(*parts)])
        for parts in [("oak", "is near", "elm"), ("elm", "is near", "oak"), ("OAK", "is_near", " elm")]
    )
    assert forward == respelled
    assert forward.similarity(backward) < 0.8


def test_bad_arguments():
    for function, values in [
        (HV, [b"", bytes(1025), "x" * 1024, np.zeros(128), np.zeros(127, np.uint64), None]),
        (HV.from_seed, [bytes(31), "x" * 32, 5]),
        (HV.from_name, [b"oak", None]),
        (HV.random, [5, "seed"]),
        (OAK.get_bit, [-1, 8192, 1.0, None]),
        (OAK.set_bit, [-1, 8192]),
        (OAK.clear_bit, [-1, 8192]),
        (OAK.bind, [bytes(1024), None]),
        (OAK.similarity, [bytes(1024)]),
        (lambda alpha: OAK.subtract(ELM, alpha), [-0.1, 1.1, float("nan"), "1"]),
        (lambda other: bind_pair(OAK, other), [5]),
        (bundle, [[], OAK, [OAK, 5], None]),
    ]:
        for value in values:
            with pytest.raises(InvalidInputError):
                function(value)
