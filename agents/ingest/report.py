"""What `ingest` takes and returns. Importing this loads no reader."""

import os
from collections import Counter
from dataclasses import dataclass, field
from typing import IO, Any

Input = str | os.PathLike[str] | IO[bytes]


@dataclass(slots=True)
class IngestReport:
    """What `ingest` has read and stored so far."""

    episodes: int = 0
    new: int = 0
    files: list[dict[str, Any]] = field(default_factory=list)  # those that are read to the end
    left_out: Counter[str] = field(default_factory=Counter)  # records, parts and files, by kind
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # files that could not be read, each with the cause
    preview: list[dict[str, Any]] = field(default_factory=list)  # a dry run's first episodes
    file: str = ""  # the one being read
    bytes_read: int = 0  # of that file

    @property
    def already_stored(self) -> int:
        """How many of the episodes an earlier run had stored."""
        return self.episodes - self.new

    def __str__(self) -> str:
        episodes = f"{self.episodes:,} episode{'s' * (self.episodes != 1)}"
        return f"{episodes}: {self.new:,} new, {self.already_stored:,} already stored"
