"""Privacy requests: finding a person or a topic, and exporting or erasing what was reviewed."""

from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from mnemolog import Finding, Found
from mnemolog.operations.privacy import page
from mnemolog.server.access import Access, earlier_unlearn
from mnemolog.server.operations.erasure import Unlearned, shown
from mnemolog.server.results import model_of
from mnemolog.server.table import MAX_ITEMS, OFFICERS, Body, Id, Repeatable, Some, Text, operation

_FoundAsSent: Any = model_of(Found)


class Question(Body):
    person: Text | None = None
    """Give this or `topic`."""
    topic: Text | None = None
    aliases: Some[Text] | None = None
    """The person's other names, addresses and numbers."""
    limit: int | None = Field(None, ge=1, le=MAX_ITEMS)
    """Of a topic's possible findings."""


class Find(Question):
    scopes: Some[str] | None = None
    """Where to look, if not in every scope that the key reaches."""


class Review(Body):
    found: _FoundAsSent
    """What `privacy_find` returned. Its certain findings are taken."""
    include: list[Id] = Field(default_factory=list)
    """Possible findings to take too."""
    exclude: list[Id] = Field(default_factory=list)
    """Certain findings to leave."""

    def keywords(self, access: Access) -> dict[str, Any]:
        found = Found.from_dict(self.found.model_dump())
        scopes = access.within(found.scopes)
        return {"found": found, "include": self.include, "exclude": self.exclude, "scopes": scopes}


class Export(Review):
    redact: bool = True
    """Leave out the sentences that are only about other people."""


class Erase(Review, Repeatable):
    reason: Text
    """It stays in the audit record for ever, so keep the data out of it."""
    requested_by: Text | None = None


@dataclass(frozen=True, slots=True)
class Exported:
    """All that is held on the subject, as data and as a page for people."""

    document: dict[str, Any]
    html: str


@dataclass(frozen=True, slots=True)
class Erased:
    """The audit record, and what has arrived since the review. That was not erased."""

    unlearn: Unlearned
    arrived: list[Finding]


@operation(OFFICERS)
def privacy_find(access: Access, body: Find) -> Found:
    """What is certainly about a person or a topic, and what may be, each with its reason."""
    found = access.home(body).privacy.find(scopes=access.within(body.scopes), **body.given(Question))
    return replace(found, scopes=body.scopes)


@operation(OFFICERS, changes=True)
def privacy_export(access: Access, body: Export) -> Exported:
    """The reviewed findings in full, with their sources, times and what was derived."""
    document = access.home(body).privacy.export(redact=body.redact, **body.keywords(access))
    return Exported(document, page.render(document))


@operation(OFFICERS, destroys=True)
def privacy_erase(access: Access, body: Erase) -> Erased:
    """Unlearn the reviewed findings as one request. It can be restored until it is purged."""
    memory, keywords = access.home(body), body.keywords(access)
    if (earlier := earlier_unlearn(memory)) is not None:
        report = memory.unlearn_report(earlier)
    else:
        report = memory.privacy.erase(reason=body.reason, requested_by=body.requested_by, **keywords)
    return Erased(shown(access, report), report.arrived)
