"""Finding a person or a topic, and exporting or erasing what was reviewed."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from mnemolog.actors.requests.erasure.rules import Record
from mnemolog.api.erasure import Scopes, scope_ids
from mnemolog.api.handle import Handle
from mnemolog.api.privacy.rules import checked_block
from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError, already_stored
from mnemolog.operations import files
from mnemolog.operations.erasure.reports import UnlearnReport
from mnemolog.operations.privacy import finding, page, requests, trail
from mnemolog.operations.privacy.review import DEFAULT_LIMIT, Found, Progress


class RequestMethods(Handle):
    def find(
        self,
        person: str | None = None,
        *,
        topic: str | None = None,
        aliases: Iterable[str] = (),
        scopes: Scopes = None,
        limit: int = DEFAULT_LIMIT,
        progress: Progress | None = None,
    ) -> Found:
        """What is certainly about a person or a topic, and what may be, in every scope or in `scopes`.

        `aliases` are the person's other names, addresses and numbers. `limit` bounds a topic's possible
        findings; a person's are all given. `progress` gets how many steps are done, and of how many.
        """
        asked = Found(
            person=person,
            topic=topic,
            aliases=checks.items(aliases, "aliases"),
            scopes=_named(scopes),
            limit=limit,
            certain=[],
            possible=[],
        )
        return finding.find(self._client, asked, self._scope_ids(asked.scopes), _checked(progress)).found

    def export(
        self,
        found: Found,
        path: files.FilePath | None = None,
        *,
        include: Iterable[int] = (),
        exclude: Iterable[int] = (),
        scopes: Scopes = None,
        redact: bool = True,
        progress: Progress | None = None,
    ) -> dict[str, Any]:
        """The findings that `erase` would take, in full, with their sources, times and what was derived.

        It is written to `path` as JSON, and beside that as an HTML page. Facts about other people are left
        out and, with `redact`, so are the sentences, tags and metadata that are only about them.
        """
        file = None if path is None else files.outside(self._client.connection.open_store, path, "the export")
        if file is not None and file.suffix.lower() == ".html":
            raise InvalidInputError(
                "name the JSON file; the page is written beside it, with the ending .html"
            )
        review = self._reviewed(found, include, exclude, scopes, progress)
        document = requests.document(self._client, review, checks.flag(redact, "redact"))
        trail.record_export(self._client, len(document["memories"]) + len(document["derived"]))
        if file is not None:
            with (
                files.writing(file, files.PRIVATE) as data,
                files.writing(file.with_suffix(".html"), files.PRIVATE) as readable,
            ):
                data.write(json.dumps(document, ensure_ascii=False, indent=1).encode() + b"\n")
                readable.write(page.render(document).encode())
        return document

    def erase(
        self,
        found: Found,
        reason: str,
        requested_by: str | None = None,
        *,
        include: Iterable[int] = (),
        exclude: Iterable[int] = (),
        scopes: Scopes = None,
        block: Literal["refuse", "flag"] | None = None,
        progress: Progress | None = None,
    ) -> UnlearnReport:
        """Unlearn the certain findings and those in `include`, but not those in `exclude`, as one request.

        All must lie in `scopes`, which are by default those that were searched. What has come since the
        review stays, and is in the report's `arrived`. The bytes stay on disk until the purge. With
        `block`, later writes to those scopes that have the name or a given alias are refused or flagged.
        """
        why = checks.label(reason, "reason"), checks.optional_label(requested_by, "requested_by")
        review, rule = self._reviewed(found, include, exclude, scopes, progress), None
        if block is not None:
            if found.person is None:
                raise InvalidInputError("a block goes with a person, not a topic")
            where = found.scopes if scopes is None else scopes
            rule = checked_block(self._client, [found.person, *found.aliases], reason, block, where)
        report = requests.erase(self._client, review, *why)
        if rule is not None:
            with already_stored(f"unlearn {report.audit_id}"):
                self._client.ask(Record(replace(rule[0], audit_id=report.audit_id), rule[1]))
        return report

    def _reviewed(
        self,
        found: Found,
        include: Iterable[int],
        exclude: Iterable[int],
        scopes: Scopes,
        progress: Progress | None,
    ) -> requests.Review:
        checks.instance(found, "found", Found)
        choices = checks.identifiers(include, "include"), checks.identifiers(exclude, "exclude")
        within = self._scope_ids(found.scopes if scopes is None else _named(scopes))
        return requests.checked(self._client, found, *choices, within, _checked(progress))

    def _scope_ids(self, names: list[str] | None) -> list[str] | None:
        return None if names is None else scope_ids(self._client, names)


def _named(scopes: Scopes) -> list[str] | None:
    every = scopes is None or (isinstance(scopes, str) and scopes == "all")
    return None if every else checks.items(scopes, 'scopes, unless it is "all",')


def _checked(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise InvalidInputError("progress must be a function of two numbers")
    return progress
