"""Make the table of related words that recall uses, from the default encoder's vocabulary.

Each whole word is encoded alone, the forms of one stem are averaged, and a stem keeps its nearest others.
A word for a relative or a partner keeps only its synonyms: a brother is near a sister, and is not one.
"""

import re

import numpy as np

from mnemolog.projections.search import related
from mnemolog.projections.search.terms import STOP_WORDS, terms
from mnemolog.projections.semantic import roles
from mnemolog.workers.encoding.onnx_encoder import OnnxEncoder

KEPT = 64
LEAST_COSINE, NO_STRENGTH_COSINE, FULL_COSINE = 0.3, 0.25, 0.75
RANK_OFFSET = 500  # the vocabulary is in order of frequency, and a stem's commoner forms count for more


def stems(words, vectors):
    """The distinct terms, ascending, and their unit vectors."""
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    known, places = np.unique(np.array([terms(word)[0] for word in words], np.uint64), return_inverse=True)
    summed = np.zeros((len(known), vectors.shape[1]), np.float32)
    np.add.at(summed, places, vectors / (np.arange(len(words), dtype=np.float32) + RANK_OFFSET)[:, None])
    return known, summed / np.linalg.norm(summed, axis=1, keepdims=True)


def nearest(known, vectors):
    """For each term, the places of its nearest others, and their cosines."""
    place_of = {term: place for place, term in enumerate(known.tolist())}
    people = roles.KIN | roles.ONE_AT_A_TIME | set(roles.OTHER_WORDS)
    role_of = {
        place_of[term]: roles.usual(roles.OTHER_WORDS.get(word, word))
        for word in sorted(people)
        if (term := terms(word)[0]) in place_of and roles.OTHER_WORDS.get(word) not in roles.PETS
    }
    for start in range(0, len(known), 512):
        for place, cosines in enumerate(vectors[start : start + 512] @ vectors.T, start):
            if place in role_of:
                cosines[:] = 0
                cosines[[other for other, role in role_of.items() if role == role_of[place]]] = FULL_COSINE
            cosines[place] = 0
            best = np.argpartition(-cosines, KEPT)[:KEPT]
            yield best, cosines[best]


def write(words, vectors):
    known, vectors = stems(words, vectors)
    places, cosines = map(np.array, zip(*nearest(known, vectors), strict=True))
    strengths = np.minimum((cosines - NO_STRENGTH_COSINE) / (FULL_COSINE - NO_STRENGTH_COSINE), 1)
    strengths = np.rint(strengths * (cosines > LEAST_COSINE) * related.FULL_STRENGTH).astype(np.uint8)
    np.savez(related.TABLE, terms=known, related=places.astype(np.uint16), strengths=strengths)


def main():
    encoder = OnnxEncoder()
    vocabulary = encoder.load().tokenizer.get_vocab()
    words = sorted(
        filter(re.compile("[a-z]{3,}").fullmatch, set(vocabulary) - STOP_WORDS), key=vocabulary.get
    )
    write(words, encoder.encode(words))


if __name__ == "__main__":
    main()
