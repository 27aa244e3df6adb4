"""Mail, as one message or an mbox of many. An episode is a message's subject and its writer's own words."""

import contextlib
import email.utils
import itertools
import mailbox
import re
from collections.abc import Iterator
from datetime import UTC
from email.errors import MessageError
from email.headerregistry import HeaderRegistry
from email.message import Message
from typing import Any

from w3lib.encoding import to_unicode

from mnemolog.ingest import html_pages
from mnemolog.ingest.records import LINES_LOOKED_AT, Conversation, Reading, Record

MAX_MESSAGE_BYTES = 64 << 20  # with its attachments
_MAX_HEADER_CHARS = 4_000
_SEPARATOR = re.compile(r"From \S.{0,200} [A-Z][a-z]{2} +\d\d? \d\d:\d\d.{0,20} \d{4}")
_HEADER = re.compile(r"([A-Za-z][\w-]{0,60}):(?:\s|$)")
_MAIL_HEADERS = frozenset(["subject", "message-id", "mime-version", "received", "return-path"])
_ID = re.compile(r"<([^<>\s]{1,200})>")
_ADDRESS = re.compile(r"<[^<>\s@]+@[^<>\s@]+>")
# Outlook marks no line of what it quotes, but puts that message's headers above it.
_QUOTED_BELOW = re.compile(
    r"^(?:-{3,40} ?(?:Original Message|Forwarded message) ?-{3,40}$"
    r"|(?:_{10,100}\n)?From: .{1,300}\n\n?(?:Sent|Date): .{1,100}\n\n?(?:To|Subject):)",
    re.MULTILINE | re.IGNORECASE,
)
_PLAIN_HEADERS = HeaderRegistry(use_default_map=False)


def recognises(reading: Reading) -> bool:
    if _SEPARATOR.match(first := reading.first_line()):
        return True
    if not (header := _HEADER.match(first)) or not (
        "-" in header[1] or header[1].lower() in ("from", "to", "date", *_MAIL_HEADERS)
    ):
        return False
    head = "".join(reading.source.peek(4 * LINES_LOOKED_AT)).partition("\n\n")[0]
    names = {found[1].lower() for found in map(_HEADER.match, head.split("\n")) if found}
    return "from" in names and bool(names & _MAIL_HEADERS)


def records(reading: Reading) -> Iterator[Record]:
    for number, data in enumerate(_messages(reading), 1):
        place = f"message {number}"
        try:
            if len(data) > MAX_MESSAGE_BYTES:
                raise ValueError(f"it is past the limit of {MAX_MESSAGE_BYTES:,} bytes")
            # Not with `email.policy.default`, which is very slow over a long MIME header.
            record = _record(place, email.message_from_bytes(data), reading)
        # The parser's faults at broken MIME headers are of all these kinds.
        except (MessageError, ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
            reading.bad(place, f"the message cannot be read: {error!s:.200}")
        else:
            yield record


def _messages(reading: Reading) -> Iterator[bytes]:
    source, encoding = reading.source, reading.hints.encoding or "utf-8"
    source.passes_bad_bytes = True  # each part names its own encoding
    lines = itertools.dropwhile(str.isspace, (line for _, line in source.lines()))
    file = source.copy(
        line.encode("ascii" if line.isascii() else encoding, "surrogateescape") for line in lines
    )
    if not file.readline().startswith(b"From "):
        file.seek(0)
        yield from filter(None, [file.read(MAX_MESSAGE_BYTES + 1)])
        return
    # `mailbox` takes only a path. With this one, a run that is killed leaves no copy of the mail behind.
    with contextlib.closing(mailbox.mbox(f"/dev/fd/{file.fileno()}", create=False)) as box:
        for number, key in enumerate(box.iterkeys(), 1):
            source.parsed_share = number / len(box)
            yield box.get_file(key).read(MAX_MESSAGE_BYTES + 1).replace(b"\n>From ", b"\nFrom ")


def _record(place: str, message: Message, reading: Reading) -> Record:
    raw = {name.lower(): " ".join(value[:_MAX_HEADER_CHARS].split()) for name, value in message.raw_items()}
    if not raw:
        raise ValueError(
            "it has no headers; in an mbox, a line of text that starts with 'From ' needs a '>' before it"
        )
    name, address = email.utils.parseaddr(raw.get("from", ""))
    subject = _decoded(raw.get("subject", ""))
    values: dict[str, Any] = {
        "text": f"{subject}\n{_body(place, message, reading)}".strip(),
        "speaker": _decoded(name or address or raw.get("from", ""))[:200],
    }
    if "\ufffd" in subject + values["speaker"]:
        reading.warn("header", place, "a header is not valid text; its bad bytes are stored as \ufffd")
    try:
        sent = email.utils.parsedate_to_datetime(raw.get("date", ""))
        values["at"] = (
            sent
            if sent.tzinfo
            else sent.replace(tzinfo=reading.hints.zone if "-0000" not in raw["date"] else UTC)
        )
    except (ValueError, OverflowError):
        reading.warn("date", place, "a message has no date that can be read, so it gets the time of this run")
    if own := _ID.search(_decoded(raw.get("message-id", ""))):
        values["message_id"] = own[1]
    thread = _ID.search(" ".join(raw.get(key, "") for key in ("references", "in-reply-to", "message-id")))
    metadata = {key: _decoded(raw[key]) for key in ("from", "to", "cc", "subject") if raw.get(key)}
    kept = {key: value for key, value in metadata.items() if key not in reading.hints.drop}
    return Record(place, values, Conversation({}, kept, _decoded(thread[1]) if thread else None))


def _decoded(header: str) -> str:
    return " ".join(str(_PLAIN_HEADERS("any", header)).replace("\0", "").split())


def _body(place: str, message: Message, reading: Reading) -> str:
    texts = [text for part in _shown(message, reading) if (text := _text(place, part, reading).strip())]
    own: list[str] = []
    above, *below = _QUOTED_BELOW.split("\n".join("\n\n".join(texts).replace("\0", "").splitlines()), 1)
    quotes = bool(below)
    for written in above.splitlines():
        if not written.startswith(">"):
            if written.strip() or own[-1:] != [""]:
                own.append(written.rstrip())
            continue
        quotes = True  # someone else's words, which must give no fact about this writer
        while own and not own[-1]:
            own.pop()
        if own and own[-1].endswith(("wrote:", "writes:")):
            is_wrapped = not own.pop().startswith("On ")
            if is_wrapped and own and own[-1].startswith("On ") and "<" in own[-1]:
                own.pop()
        elif (
            own and own[-1].endswith(":") and _ADDRESS.search(own[-1][-300:])
        ):  # the same in another language
            own.pop()
    if quotes:
        reading.left_out["quoted message"] += 1
    return "\n".join(own)


def _shown(part: Any, reading: Reading) -> Iterator[Message]:
    """The parts that a mail program shows as the message. Of alternatives, the plain one."""
    kind = part.get_content_type()
    if kind == "multipart/alternative" and part.is_multipart():
        for inner in sorted(part.get_payload(), key=lambda one: one.get_content_type() != "text/plain"):
            if inner.get_content_maintype() in ("text", "multipart"):
                yield from _shown(inner, reading)
                break
    elif kind.startswith("multipart/") and part.is_multipart():
        for inner in part.get_payload():
            yield from _shown(inner, reading)
    elif (
        kind.startswith(("text/plain", "text/html", "multipart/"))
        and part.get_content_disposition() != "attachment"
    ):
        yield part
    else:
        reading.left_out["attachment"] += 1


def _text(place: str, part: Any, reading: Reading) -> str:
    charset = part.get_content_charset("us-ascii")
    if charset == "us-ascii":  # also what programs that know no better call anything
        charset = reading.hints.encoding or "utf-8"
    try:
        text = to_unicode(part.get_payload(decode=True) or b"", charset).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"its encoding {charset!r:.40} is unknown") from None
    if "\ufffd" in text:
        reading.warn(
            "encoding", place, f"a message is not valid {charset}; its bad bytes are stored as \ufffd"
        )
    return html_pages.text_of(text) if part.get_content_subtype() == "html" else text
