"""Importing files."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Unpack, cast

from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import DuplicateWarning, InvalidInputError
from mnemolog.ingest.options import IngestOptions
from mnemolog.ingest.report import IngestReport, Input


class FileMethods(Handle):
    def ingest(
        self,
        files: Input | Sequence[Input],
        *,
        dry_run: bool = False,
        progress: Callable[[IngestReport], object] | None = None,
        **options: Unpack[IngestOptions],
    ) -> IngestReport:
        """Store the records of files, folders or ZIP archives, given by path or open in binary mode.

        Keywords are the flags of `mnemolog ingest`, such as `date_order="dmy"`. `progress` gets the report
        after each batch. Running it again stores nothing twice; with other keywords it may, after a
        `DuplicateWarning`. A bad file in a folder raises once the others are stored, unless `skip_bad`.
        """
        from mnemolog.ingest.importer import Destination, Importer  # which loads every reader

        inputs: list[Any] = list(files) if isinstance(files, list | tuple) else [files]
        if not all(isinstance(one, str | os.PathLike) or hasattr(one, "readinto") for one in inputs):
            raise InvalidInputError("files must be a path, a file open in binary mode, or a list of these")
        if progress is not None and not callable(progress):
            raise InvalidInputError("progress must be a function of the report")
        importer = Importer(
            lambda: cast(Destination, self),
            options,
            checks.flag(dry_run, "dry_run"),
            progress or (lambda report: None),
            lambda message: warnings.warn(message, DuplicateWarning, stacklevel=6),
        )
        report = importer.run(inputs)
        if failure := importer.failure():
            raise failure
        return report
