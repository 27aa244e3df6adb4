"""Verifying a store, and certifying an unlearn."""

import inspect
from pathlib import Path
from typing import Annotated

import typer

from mnemolog import DamagedLogError, InvalidInputError, VerifyReport, create_audit_key
from mnemolog.cli import output, progress, views
from mnemolog.cli.opening import bare_store, opened
from mnemolog.cli.options import Common, StoreArgument
from mnemolog.cli.output import Result
from mnemolog.cli.views import count
from mnemolog.eventlog.anchors import parse_anchor
from mnemolog.eventlog.buckets.retention import bucket_kind, retention_of
from mnemolog.eventlog.store import Store
from mnemolog.operations import files
from mnemolog.operations.proof import certificates
from mnemolog.operations.proof import verifier as standalone
from mnemolog.operations.proof import verify as verification


def verify(
    common: Common,
    store: StoreArgument,
    anchor: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="From an earlier verify. Finds a cut-off or rewritten log."),
    ] = None,
) -> Result:
    """Check every file and hash of the store. Exit 1 on damage.

    \b
    Examples:
      mnemolog verify ./memory --json | jq -r .anchor > /elsewhere/anchor
      mnemolog verify ./memory --anchor "$(cat /elsewhere/anchor)"
    """
    earlier = None if anchor is None else parse_anchor(anchor)
    try:
        with progress.bar("Verifying"):
            report = verification.verify(bare_store(store, common), earlier)
    except DamagedLogError as error:  # in the header, without which no log can be checked
        report = VerifyReport([str(error)], events=0, erased_events=0, head_hash="")
    document = {"ok": report.ok, **output.plain(report)}
    if report.ok:
        details = {"Events with their content purged": report.erased_events, "Head hash": report.head_hash}
        agreed = [] if earlier is None else ["It has all that the given anchor vouches for."]
        return Result(document, [intact(report), *agreed, details, f"Anchor: {report.anchor}"])
    failure = DamagedLogError(f"{store} is damaged: {count(len(report.problems), 'problem')} found")
    return Result(document, report.problems, failure=failure)


def intact(report: VerifyReport) -> str:
    return f"The store is intact: {count(report.events, 'event')} checked."


def audit(
    common: Common,
    store: StoreArgument,
    audit_id: Annotated[int | None, typer.Argument(metavar="AUDIT_ID", help="As unlearn printed.")] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The JSON; the page goes beside it. [certificate-AUDIT_ID.json]"),
    ] = None,
    key: Annotated[str | None, typer.Option(metavar="FILE", help="Sign with this private key.")] = None,
    new_key: Annotated[bool, typer.Option("--new-key", help="First create --key, and FILE.pub.")] = False,
    check: Annotated[str | None, typer.Option(metavar="FILE", help="Check this certificate.")] = None,
    public_key: Annotated[
        str | None, typer.Option(metavar="FILE", help="With --check: the key that you trust.")
    ] = None,
    receipt: Annotated[
        str | None, typer.Option(metavar="FILE", help="With --check: was the unlearn for this target?")
    ] = None,
    bundle: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write a proof bundle (.jsonl), for 'verifier'.")
    ] = None,
) -> Result:
    """Write an unlearn's certificate, or check one. Exit 1 if it fails.

    \b
    Examples:
      mnemolog audit ./memory 30000 --out request-17.json --key ~/audit.key --new-key
      mnemolog audit ./memory 30000 --bundle request-17.jsonl --key ~/audit.key
      mnemolog audit ./memory --check request-17.json --public-key ~/audit.key.pub
    """
    if check is not None and (audit_id, out, key, new_key, bundle) == (None, None, None, False, None):
        return _check(store, common, check, public_key, receipt)
    if audit_id is None or (check, public_key, receipt) != (None, None, None):
        raise InvalidInputError(
            "give either AUDIT_ID with --out and --key, or --check with --public-key; "
            "--bundle goes with the first, and --receipt with the second"
        )
    whole = bare_store(store, common)
    private = signing_key(common, whole, key, new_key)
    path = certificates.destination(whole, f"certificate-{audit_id}.json" if out is None else out)
    bundled = None if bundle is None else certificates.bundle_destination(whole, bundle, audit_id)
    if private is not None and new_key:
        certificates.audit_in(whole, audit_id)  # or a mistyped id would leave a key behind
        create_audit_key(private)
    with (
        opened(store, common, enable_signed_audit=private is not None, audit_key=private) as memory,
        progress.bar("Verifying"),
    ):
        certificate = memory.audit(audit_id, path, bundle=bundled)
    form = "unsigned" if private is None else "signed"
    view = [f"Wrote the {form} certificate to {path}, and its page to {certificates.page_path(path)}."]
    if bundled is not None:
        view.append(f"Wrote the proof bundle to {bundled}.")
    if new_key:
        view.append(f"Give the auditor the public key, {private}.pub.")
    document, warnings = certificate.document, certificate.warnings
    if kept := retention_of(document["bucket"]):
        view.append(kept)
    if not certificate.content_gone and not document["nothing_matched"]:
        warnings.append(f"The content is not erased: the unlearn is {document['status']}.")
    return Result(document, view, _warning(warnings))


def signing_key(common: Common, store: Store, key: str | None, new_key: bool) -> Path | None:
    """The private key that --key names, or else the options."""
    if (named := common.config().audit_key if key is None else key) is None and new_key:
        raise InvalidInputError("--new-key needs --key, the file to create")
    return None if named is None else files.outside(store, named, "the private key")


def verifier(common: Common) -> Result:
    """Print the script that checks a proof bundle without Mnemolog.

    \b
    Example:
      mnemolog verifier > verifier.py
    """
    source = inspect.getsource(standalone)
    return Result({"source": source}, [views.Verbatim(source)])


def _warning(sentences: list[str]) -> str | None:
    text = " ".join(sentences).removesuffix(".")
    return text[0].lower() + text[1:] if text else None


def _check(
    store: str, common: Common, certificate: str, public_key: str | None, receipt: str | None
) -> Result:
    with progress.bar("Verifying"):
        whole = bare_store(store, common)
        report = certificates.check(whole, certificate, public_key, receipt)
    document = {"ok": report.ok, **output.plain(report)}
    if not report.ok:
        failure = DamagedLogError(f"{certificate} fails: {count(len(report.problems), 'problem')} found")
        return Result(document, report.problems, failure=failure)
    details = {
        "Signature": "valid for the given key" if report.signed else "none",
        "Content": "erased" if report.content_gone else "not erased",
    }
    if report.receipt:
        details["Receipt"] = "of this unlearn"
    if kept := retention_of(bucket_kind(whole.storage.location)):
        details["Bucket"] = kept
    return Result(document, ["The certificate agrees with the store.", details], _warning(report.warnings))
