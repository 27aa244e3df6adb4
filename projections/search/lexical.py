"""Signatures made from a text's terms alone, with no model."""

import numpy as np

from mnemolog.projections.hdc.bits import Words
from mnemolog.projections.hdc.kernels import Kernels, default_kernels
from mnemolog.projections.hdc.vector import HV
from mnemolog.projections.search.terms import telling_terms


def terms_signature(terms: list[int], kernels: Kernels) -> Words:
    signature: Words = kernels.bundle_seeds(np.array(terms, np.uint64), np.array([0, len(terms)]))[0]
    return signature


def text_signature(text: str) -> HV:
    return HV(terms_signature(telling_terms(text), default_kernels()))
