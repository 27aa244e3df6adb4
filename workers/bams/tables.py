"""Reading a data set's CSV and array files, with errors that name the file and the line."""

import csv
import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mnemolog.eventlog.errors import BamsError


class Line(NamedTuple):
    place: str
    fields: dict[str, str]

    def seconds(self, column: str) -> float:
        try:
            value = float(self.fields[column])
        except ValueError:
            value = math.nan
        if not 0 <= value < 1e9:
            raise BamsError(
                f"{self.place}: {column} must be seconds from 0 up, not {self.fields[column]!r:.40}"
            )
        return value


def lines(path: Path, *columns: str) -> Iterator[Line]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file, restval="", skipinitialspace=True)
            if missing := [name for name in columns if name not in (reader.fieldnames or ())]:
                raise BamsError(f"{path} lacks the column {missing[0]!r}; it needs {', '.join(columns)}")
            for fields in reader:
                line = Line(f"{path}, line {reader.line_num}", fields)
                if None in fields:
                    raise BamsError(f"{line.place}: it has more fields than the header; quote any comma")
                yield line
    except OSError as error:
        raise BamsError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error) as error:
        raise BamsError(f"{path} is not CSV in UTF-8: {error}") from None


def in_order(path: Path, key: str, count: int) -> list[dict[str, str]]:
    """A table with a `network` for each of an array's columns, which the column `key` numbers."""
    rows = [line.fields for line in lines(path, key, "network")]
    by_key = {row[key].strip(): row for row in rows}
    if len(rows) != count or by_key.keys() != set(map(str, range(count))):
        raise BamsError(
            f"{path} must have one line for each {key} from 0 to {count - 1}, and has {len(rows)}"
        )
    return [by_key[str(index)] for index in range(count)]


def arrays(path: Path) -> Any:
    """The array of an .npy file, or those of an .npz file by name. Nothing is unpickled."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise BamsError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise BamsError(f"{path} is not a NumPy file of plain arrays") from None
