"""Mail, subtitles, HTML, workbooks and PDFs."""

import gc
import gzip
import io
import itertools
import sys
import tracemalloc
from datetime import date, time

import pytest
from documents import pdf, with_shared_texts, workbook
from readers import NOON, read, reading_of, refusal, texts

from mnemolog import MissingExtraError
from mnemolog.eventlog import times
from mnemolog.ingest import formats, mail, observations, workbooks

MBOX = b"""From ida@example.org Tue Mar 25 12:05:00 2025
From: =?utf-8?q?Berg=2C_=C3=85se?= <ida@example.org>
Date: Tue, 25 Mar 2025 14:05:00 +0200
Subject: Oars
Message-ID: <1@example.org>
Content-Type: text/plain; charset=iso-8859-1

Caf\xe9 at noon?

>From here it is a mile.

From jo@example.org Tue Mar 25 13:00:00 2025
From: jo@example.org
Date: Tue, 25 Mar 2025 13:00:00 -0000
Subject: Re: Oars
Message-ID: <2@example.org>
In-Reply-To: <1@example.org>
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=utf-8
Content-Transfer-Encoding: quoted-printable

<style>p {}</style><p>Tr=C3=A8s bien</p><div>Ida wrote:</div><blockquote>I live in Oslo</blockquote>
--b
Content-Type: text/plain
Content-Disposition: attachment; filename=list.txt

rope
--b--
"""


def left_out(data, name):
    list(observations.batches(reading := reading_of(data, name), 0))
    return reading.left_out


@pytest.mark.parametrize("name", ["a.mbox", "Inbox"])
def test_a_mailbox_gives_each_writers_own_words(name):
    first, second = read(MBOX, name)
    assert first.text == "Oars\nCafé at noon?\n\nFrom here it is a mile."
    assert (first.speaker, times.to_datetime(first.at)) == ("Berg, Åse", NOON)
    assert (second.speaker, second.text) == ("jo@example.org", "Re: Oars\nTrès bien")
    assert first.session == second.session == "1@example.org"
    assert left_out(MBOX, name) == {"attachment": 1, "quoted message": 1}


def test_one_message_is_told_from_prose(monkeypatch):
    assert texts("From: Ida <i@example.org>\r\nSubject: Tar\r\n\r\nBuy it.\r\n") == ["Tar\nBuy it."]
    assert texts("From the hill we saw it.\nFrom: here\n") == ["From the hill we saw it.", "From: here"]
    assert "message 1: the message cannot be read" in refusal(MBOX.replace(b"iso-8859-1", b"klingon"))
    monkeypatch.setattr(mail, "MAX_MESSAGE_BYTES", 300)
    assert "message 2: the message cannot be read: it is past the limit" in refusal(MBOX)


@pytest.mark.parametrize(
    "saved",
    [gzip.compress, lambda data: b"\xef\xbb\xbf\n" + data, lambda data: data.replace(b"\n", b"\r\n")],
)
def test_a_mailbox_is_read_however_it_was_saved(saved):
    assert read(saved(MBOX)) == read(MBOX)


def test_a_line_of_text_that_would_start_a_message_is_refused():
    assert "starts with 'From ' needs a '>'" in refusal(MBOX.replace(b">From here", b"From here"))


SRT = """1
00:00:01,000 --> 00:00:03,000
{\\an8}<i>The gate code</i>
changed, and it is

2
00:00:03,000 --> 00:00:04,000
now 4 < 5.
3
00:01:05,500 --> 00:01:06,000

1984
"""
VTT = """WEBVTT - a call
Kind: captions

NOTE not said
by anyone

opening
00:01.000 --> 00:02.000 align:left
<v.loud Ida Berg>Rope &amp; tar?</v><v Jo>yes

NOTE nor this

c-2
00:02.000 --> 00:03.000
Ana Ruiz: Good.
"""


@pytest.mark.parametrize("named", [True, False])
def test_cues_give_their_words_alone(named):
    found = read(SRT, "a.srt" if named else "in")
    assert [(event.text, event.metadata["start_seconds"]) for event in found] == [
        ("The gate code changed, and it is now 4 < 5.", 1),
        ("1984", 65.5),
    ]
    assert [(event.speaker, event.text) for event in read(VTT, "a.vtt" if named else "in")] == [
        ("Ida Berg", "Rope & tar?"),
        ("Jo", "yes"),
        ("Ana Ruiz", "Good."),
    ]


def test_rolling_captions_say_each_line_once():
    cues = [" \nwe<00:00.500><c> sail</c>", "we sail\n ", "we sail\nat<00:02.500><c> noon</c>"]
    data = "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n + 1}.000\n{cue}\n\n" for n, cue in enumerate(cues))
    assert texts(data) == ["we sail at noon"]


def test_a_broken_timing_is_named():
    assert "line 6: " in refusal(SRT.replace("00:00:04,000", "soon").replace("\n\n2", "\n2"), "a.srt")


HTML = """<!DOCTYPE html><html><head><title>Log</title><meta name="author" content="Ida">
<meta property="article:published_time" content="2025-03-25T12:05:00Z"><script>let a = "<p>no</p>"</script>
<body><nav><ul><li>Home<nav>x</nav><li>About</ul></nav><h1>The <b>boat</b></h1>
<p>Tar &amp;
 r<i>op</i>e<br>and oars<ul><li>one<li>two</ul>
<table><tr><th>Who<th>What<tr><td>Jo<td>sails</table><pre>a
  b</pre>"""


def test_a_page_gives_what_a_reader_sees():
    found = read(HTML)
    assert [event.text.removeprefix("The boat\n") for event in found] == [
        *("Tar & rope\nand oars", "one", "two", "Who | What", "Jo | sails", "a\n  b")
    ]
    assert (found[0].speaker, times.to_datetime(found[0].at)) == ("Ida", NOON)
    assert found[0].metadata == {"title": "Log", "heading": "The boat"}
    assert len(texts(HTML, split="section")) == 1


def test_each_visible_sheet_is_a_table():
    pytest.importorskip("openpyxl")
    calls = [["Calls in March"], [], ["Date", "Time", "Who", "Note", "Unit Price"]]
    calls += [[date(2025, 3, 25), time(12, 5), "Ida", "Oars", 2.5], [], [None, None, "Jo", 42]]
    sheets = {
        "Calls": calls,
        "Sums": [["a", "b"], [1, 2]],
        "Old": [["text"], ["gone"]],
        "More": [["text"], ["Tar"]],
    }
    reading = reading_of(workbook(sheets, hidden=["Old"]), "a.xlsx")
    [entries] = observations.batches(reading, 0)
    assert [(entry.place, entry.observation.event.text) for entry in entries] == [
        ("sheet 'Calls', row 4", "Oars"),
        ("sheet 'Calls', row 6", "42"),
        ("sheet 'More', row 2", "Tar"),
    ]
    first = entries[0].observation.event
    assert (first.speaker, times.to_datetime(first.at), first.metadata) == ("Ida", NOON, {"unit_price": 2.5})
    assert (reading.left_out, list(reading.warnings)) == (
        {"title line": 1, "hidden sheet": 1},
        ["sheet 'Sums'"],
    )
    assert "--text-column" in refusal(workbook({"Sums": sheets["Sums"]}), "a.xlsx")
    assert "--date-order" in refusal(workbook({"S": [["at", "text"], ["03/04/2025", "a"]]}), "a.xlsx")


def test_a_pdf_gives_paragraphs_with_their_pages():
    pytest.importorskip("pypdf")
    full = "The harbour master wrote to say that the fees go up."
    data = pdf([[full, "We shall pay.", "Buy rope."], [], ["Tar."]])
    assert [(event.text, event.metadata["page"]) for event in read(data)] == [
        (f"{full}\nWe shall pay.", 1),
        ("Buy rope.", 1),
        ("Tar.", 3),
    ]
    assert left_out(data, "a.pdf") == {"textless page": 1}
    assert [len(texts(data, split=split)) for split in ("line", "section", "file")] == [4, 2, 1]
    assert "OCR" in refusal(pdf([[]]))
    assert "password" in refusal(pdf([["a"]], password="b"))
    assert "cannot be read as a PDF" in refusal(data[:200])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(MissingExtraError, match=r"\[documents\]"):
        read(b"%PDF-1.7")


@pytest.mark.parametrize(
    "rest",
    [
        "\n-----Original Message-----\nFrom: Tom\n\nI live in Oslo.",
        "\n________________________________\nFrom: Tom\r\nSent: Monday\r\nTo: Ida\r\n\r\nI live in Oslo.",
        "\nOn Monday, Tom <tom@example.org>\nwrote:\n> I live in Oslo.",
        "\0 \n\0",
    ],
)
def test_a_mail_has_only_its_writers_words(rest):
    assert texts(f"From: Ida\nSubject: Oars\0\n\nFine.\n{rest}", "a.eml") == ["Oars\nFine."]


def test_colour_codes_hide_no_speaker():
    cues = "WEBVTT\n\n00:01.000 --> 00:02.000\n\x1b[1mIda Berg:\x1b[0m Hello.\n"
    assert [(one.speaker, one.text) for one in read(cues, "a.vtt")] == [("Ida Berg", "Hello.")]


def test_a_sheet_without_a_text_column_shows_the_header_under_its_title():
    pytest.importorskip("openpyxl")
    book = workbook({"S": [["Boat log"], [], ["Day", "Remarks"], ["Monday", "Tarred"]]})
    assert "row 3 has 'Day', 'Remarks'. Name it with --text-column" in refusal(book, "a.xlsx")


@pytest.mark.parametrize(
    ("declaration", "encoding", "text"),
    [
        ('<meta charset="windows-1251">', "cp1251", "Привет"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-1">', "cp1252", "“Café”"),
        ("<meta charset=iso-2022-jp>", "iso2022_jp", "こんにちは"),
        ('<?xml version="1.0" encoding="Shift_JIS"?>', "cp932", "表①"),
        ("<!-- <meta charset=koi8-r> -->", "utf-8", "Café"),
        ("<meta charset=utf-16>", "utf-8", "Café"),
        ('<meta charset="iso-8859-1">', "utf-16", "Café"),
    ],
)
def test_a_page_is_read_in_the_encoding_that_it_names(declaration, encoding, text):
    data = f"{declaration}\n<p>{text}{' ' * 300_000}\n<p>{text}".encode(encoding)
    assert texts(data, "a.html") == [text, text]


def test_a_page_that_is_not_in_its_encoding_is_refused():
    assert "line 2: it is not valid UTF-8" in refusal(b"<meta charset=utf-8>\n<p>Caf\xe9", "a.html")
    assert "line 2: it is not valid CP1252" in refusal(b"<meta charset=latin1>\n<p>\x81", "a.html")
    assert "--encoding" in refusal(b"<meta charset=base64><p>Caf\xe9", "a.html")
    assert "cannot read a.html" in refusal(b"<meta charset=iso-2022-kr><p>Tar", "a.html")
    assert texts(b"<meta charset=koi8-r><p>Caf\xe9", "a.html", encoding="cp1252") == ["Café"]


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("iso-8859-1", "cp1252", "I can’t come"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("windows-874", "cp874", "สวัสดี"),
    ],
)
def test_a_mails_charset_means_what_mail_programs_take_it_for(label, encoding, text):
    quote = "Am 03.03.2025 um 10:00 schrieb Al <al@example.org>:\n> I live in Bonn"
    mail = f"From: jo@example.org\nContent-Type: text/plain; charset={label}\n\n{text}\n\n{quote}\n"
    assert texts(mail.encode(encoding), "a.eml") == [text]


def test_rich_text_is_not_stored_as_its_markup():
    assert "save it as plain text" in refusal(rb"{\rtf1\ansi Buy rope}", "a.rtf")


def held_bytes(data, name, count):
    """What the reader holds at its last record."""
    records = formats.records(reading_of(data, name))
    tracemalloc.start()
    try:
        assert sum(1 for _ in itertools.islice(records, count)) == count
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_the_text_of_a_pdfs_pages_is_not_held():
    pytest.importorskip("pypdf")
    _, few, many = (held_bytes(pdf([["Tar." * 5_000]] * count), "a.pdf", count) for count in (1, 20, 60))
    assert many - few < 40 * 8_000


def test_a_tree_of_pages_passes_on_its_fonts_and_may_not_loop():
    pypdf = pytest.importorskip("pypdf")
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf([["Tar."], ["Rope."]])))
    tree, key = writer.root_object["/Pages"], pypdf.generic.NameObject("/Resources")
    for page in writer.pages:
        tree[key] = page.pop(key)
    writer.write(sink := io.BytesIO())
    assert texts(sink.getvalue()) == ["Tar.", "Rope."]
    tree["/Kids"].append(tree.indirect_reference)
    writer.write(sink := io.BytesIO())
    assert "cannot be read as a PDF" in refusal(sink.getvalue())


def test_a_workbooks_shared_texts_are_read_up_to_a_limit(monkeypatch):
    pytest.importorskip("openpyxl")
    book = with_shared_texts(workbook({"S": [["text"], ["Tar"], ["Rope"]]}))
    assert texts(book, "a.xlsx") == ["Tar", "Rope"]
    monkeypatch.setattr(workbooks, "MAX_SHARED_TEXT_BYTES", 100)
    assert "limit of 100 bytes of text; save its sheets as CSV" in refusal(book, "a.xlsx")
