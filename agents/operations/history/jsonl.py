"""An export's lines: a header, the events and the parts of media files, and a count of the events."""

import base64
import contextlib
import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from mnemolog.eventlog import documents, events, media_files
from mnemolog.eventlog.chain import Head
from mnemolog.eventlog.errors import DamagedLogError, InvalidInputError, SchemaMismatchError
from mnemolog.eventlog.rows import CONTROL, NO_SCOPE, Row, log_of
from mnemolog.eventlog.store import decode_header, genesis_of, partition_of
from mnemolog.eventlog.verification import problem_with
from mnemolog.projections.search import answer_vectors

_FORMAT = 1
_HEX_FIELDS = ("key_hash", "content_hash", "chain_hash", "salt")
_MAX_LINE_BYTES = 1 << 28
_BATCH_ROWS, _BATCH_BYTES = 8192, 16 << 20


def write(file: BinaryIO, header: dict[str, Any], batches: Iterable[Sequence[Row]]) -> None:
    file.write(_line({"mnemolog_export": _FORMAT, "store": json.loads(documents.dump(header))}))
    count = 0
    for rows in batches:
        file.writelines(map(_row_line, rows))
        count += len(rows)
    file.write(_line({"end": count}))


def media_sink(file: BinaryIO) -> media_files.Sink:
    return lambda name, data: file.write(_line({"media": name, "data": base64.b64encode(data).decode()}))


class Reader:
    """Checks each line against the chain as it is read, so that a fault is blamed on the right one."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name, self._line_number = file, name, 0
        match self._next():
            case {"mnemolog_export": int(version)} if version > _FORMAT:
                raise SchemaMismatchError(f"{name} was written by a newer release; upgrade Mnemolog")
            case {"mnemolog_export": int(), "store": dict(header)}:
                try:
                    self.header = decode_header(json.dumps(header).encode() + b"\n", name)
                except DamagedLogError:
                    raise self._fault("the store's header in it was changed") from None
            case _:
                raise self._fault("it is not the header of an export; for plain records, use ingest")

    def batches(self, media: media_files.Sink) -> Iterator[Sequence[Row]]:
        """Each has rows of one log, and each log's come together. Meanwhile `media` is given the files."""
        batch: list[Row] = []
        size = 0
        for row in self._rows(media):
            if batch and (row.seq == 1 or len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(row)
            size += row.content_size
        if batch:
            yield batch

    def _rows(self, media: media_files.Sink) -> Iterator[Row]:
        unread, count = set(range(self.header["partitions"] + 1)), 0
        number, head = -1, Head(0, b"")
        while (fields := self._next()) is not None and "end" not in fields:
            if "media" in fields:
                media(*self._part(fields))
                continue
            try:
                row = _row(fields)
                if log_of(row.id) in unread:
                    unread.remove(number := log_of(row.id))
                    head = Head(0, genesis_of(self.header, number))
                if not (problem := problem_with(row, number, head)):
                    problem = _problem_with_vectors(row, events.to_event(row))
                    if row.scope != NO_SCOPE and partition_of(row.scope) != number:
                        problem = "is in another log than its scope"
            except (KeyError, TypeError, ValueError, AttributeError, struct.error):
                raise self._fault("it does not have the fields of an event") from None
            if problem:
                raise self._fault(f"the event {problem}")
            head, count = Head(row.seq, row.chain_hash), count + 1
            yield row
        if fields is None:
            raise self._fault("the file ends before its last line; it was cut off")
        if fields != {"end": count} or CONTROL in unread:
            raise self._fault(f"the export has lost events: {count} came before this line")
        if self._next() is not None:
            raise self._fault("it follows the export's last line")

    def _part(self, fields: dict[str, Any]) -> tuple[str, bytes]:
        with contextlib.suppress(KeyError, TypeError, ValueError):
            if media_files.PART_NAME.fullmatch(fields["media"]):
                return fields["media"], base64.b64decode(fields["data"], validate=True)
        raise self._fault("it does not have the fields of a part of a media file")

    def _next(self) -> dict[str, Any] | None:
        line = b" "
        while line.isspace():
            line, self._line_number = self._file.readline(_MAX_LINE_BYTES), self._line_number + 1
        if not line:
            return None
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise self._fault("it is not a JSON object")
        return fields

    def _fault(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self._name}, line {self._line_number}: {cause}")


def _problem_with_vectors(row: Row, event: events.Event | None) -> str | None:
    """Its hashes may hold although another program wrote it, and its scope would then not open."""
    if not isinstance(event, events.Read | events.Encoded | events.MediaEncoded):
        return None
    if not row.sources:
        return "does not cite what it was made from"
    width = answer_vectors.WIDTH if isinstance(event, events.Read) else event.dimensions
    if width < 1 or len(event.blob or b"") % width:
        return f"has a blob that is no whole number of vectors of {width} bytes"
    return None


def _line(fields: dict[str, Any]) -> bytes:
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    for separator in "\x85\u2028\u2029":  # some readers would end the line there
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode() + b"\n"


def _row_line(row: Row) -> bytes:
    fields = row._asdict()
    fields.update({name: fields[name].hex() for name in _HEX_FIELDS if fields[name] is not None})
    if row.blob is not None:
        fields["blob"] = base64.b64encode(row.blob).decode()
    return _line(fields)


def _row(fields: dict[str, Any]) -> Row:
    fields.update({name: bytes.fromhex(fields[name]) for name in _HEX_FIELDS if fields[name] is not None})
    if fields["blob"] is not None:
        fields["blob"] = base64.b64decode(fields["blob"], validate=True)
    row = Row(**fields)
    numbers = [row.id, row.seq, row.version, row.tx_time, row.control_seq, *row.sources]
    if not isinstance(row.sources, list) or any(type(number) is not int for number in numbers):
        raise TypeError  # JSON's true would hash as 1
    return row
