"""The text of a PDF, a page at a time."""

import logging
import re
from collections.abc import Iterator

from mnemolog.eventlog import extras
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.ingest.blocks import Block
from mnemolog.ingest.records import Reading, Record
from mnemolog.ingest.source import parsing

_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’)\]]*$""")
_FULL_LINE = 0.8  # of the page's longest
_PARAGRAPH_LINES = 12  # after so many, any sentence that ends with its line ends the episode
_PAGES_CACHED = 20
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": ""})

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # or each oddity of a font is printed


def records(reading: Reading) -> Iterator[Record]:
    block, split, has_text, first = Block(reading), reading.hints.split, False, 1

    def ended() -> Iterator[Record]:
        return (record._replace(place=f"page {first}") for record in block.end({"page": first}))

    for page, text in _pages(reading):
        lines = [line.strip() for line in text.translate(_LIGATURES).splitlines()]
        if not (longest := max(map(len, lines), default=0)):
            reading.left_out["textless page"] += 1
            continue
        has_text = True
        for line in lines:
            first = first if block.lines else page
            block.add(page, line)
            is_last = len(line) < _FULL_LINE * longest or len(block.lines) >= _PARAGRAPH_LINES
            ends = not line or (is_last and _SENTENCE_END.search(line[-8:]))
            if split == "line" or (ends and split in (None, "paragraph")):
                yield from ended()
        if split != "file":
            yield from ended()
    yield from ended()
    if not has_text:
        raise InvalidInputError(f"{reading.source.name} has no text; if it is a scan, run OCR on it first")


def _pages(reading: Reading) -> Iterator[tuple[int, str]]:
    source, pypdf = reading.source, extras.require("pypdf", "documents")
    with parsing(source.name, "a PDF"):
        document = pypdf.PdfReader(source.seekable())
        if document.is_encrypted and not document.decrypt(""):
            raise ValueError("it needs a password; save a copy without one")
        for number, page in enumerate(document.pages, 1):
            source.parsed_share = number / len(document.pages)
            # Fonts may map to lone surrogates.
            yield number, page.extract_text().encode("utf-8", "replace").decode()
            if number % _PAGES_CACHED == 0:
                document.resolved_objects.clear()
