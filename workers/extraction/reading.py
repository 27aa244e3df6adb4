"""What the rule and spaCy extractors do alike: all but finding the statements of one sentence."""

from collections.abc import Callable
from dataclasses import dataclass

from mnemolog.workers.extraction import dates, names, quoting, sentences
from mnemolog.workers.extraction.base import Extraction, Statement, Utterance
from mnemolog.workers.extraction.findings import Findings
from mnemolog.workers.extraction.phrases import Reader


@dataclass(slots=True)
class Passage:
    said: sentences.Sentence
    reader: Reader
    asserted: int  # a statement's verb must lie within this many tokens
    dates: list[dates.Dated]


Parser = Callable[[Passage], list[Statement]]


def read(utterance: Utterance, confidence: float, parser_for: Callable[[Findings], Parser]) -> Extraction:
    findings = Findings(utterance, confidence)
    parse = parser_for(findings)
    for said, own in quoting.own_lengths(sentences.split(utterance.text), findings.speaker):
        passage = _passage(said, findings, own)
        for dated in passage.dates:
            findings.refer_to(dated.day)
        for statement in parse(passage) if passage.asserted else ():
            findings.state(statement)
        names.find_aliases(passage.reader, findings, passage.asserted)
        names.find_names(passage.reader, findings)
        if own == len(said.words) and (opinion := sentences.opinion(said)):
            claim = _passage(opinion.claim, findings, own)
            found = parse(claim) if claim.asserted else []
            findings.believe(opinion.claim.text, found[0] if len(found) == 1 else None, opinion.denied)
    return findings.extraction()


def _passage(said: sentences.Sentence, findings: Findings, own: int) -> Passage:
    reader, asserted = Reader(said, findings.speaker), min(sentences.asserted_length(said), own)
    return Passage(said, reader, asserted, dates.find(said.words, findings.at))
