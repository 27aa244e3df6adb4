"""A certificate as one HTML page, with no script and nothing to fetch."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from html import escape
from typing import Any

from mnemolog.eventlog.buckets.retention import retention_of

_VERDICTS = {
    "purged": "Erased. No file of the store's log holds the content.",
    "purging": "Not yet erased. The content is hidden, and its purge has not finished.",
    "hidden": "Not yet erased. The content is hidden from every read, but is still on disk.",
    "restored": "Not erased. The unlearn was undone.",
}
_WARNINGS = {  # by the certificate's field
    "nothing_matched": "Nothing matched the target, so nothing was erased. Check its spelling and scopes.",
    "dated_before_data": "The unlearn or its purge is dated before what it removed, so a clock was wrong.",
}
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2024; max-width: 48rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .4rem; border-bottom: 1px solid #ccd0d5 }
th, td { text-align: left; vertical-align: top; padding: .15rem 1rem .15rem 0; unicode-bidi: isolate }
th { font-weight: normal; color: #555c64; width: 15rem }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
.verdict { padding: .8rem 1rem; font-weight: bold; border-left: 5px solid #b45309; background: #fef3c7 }
code { white-space: nowrap }
.gone { border-color: #15803d; background: #dcfce7 }
"""


def warnings(document: Mapping[str, Any]) -> list[str]:
    """What a reader of this certificate must be told first."""
    return [text for name, text in _WARNINGS.items() if document.get(name)]


def render(document: Mapping[str, Any], as_json: str) -> str:
    found, signature, applies = document["check"], document["signature"], document.get("applies")
    title = f"Certificate of unlearn {document['audit_id']}"
    status = "purging" if document["status"] == "purged" and not found["content_gone"] else document["status"]
    verdict = [] if document.get("nothing_matched") else [_VERDICTS[status]]
    kept = retention_of(document.get("bucket"))
    banners = [
        f'<p class="verdict{" gone" if found["content_gone"] and text in verdict else ""}">{escape(text)}</p>'
        for text in [*verdict, *warnings(document), *([kept] if kept else [])]
    ]
    request = {
        "Requested by": document["requested_by"] or "not recorded",
        "Made by": document.get("principal"),
        "Reason": document["reason"],
        "Applies": applies and f"unlearn {applies['audit_id']} of the original, store {applies['store_id']}",
        "Kind of target": document["target_kind"],
        "Status": document["status"],
        "Hidden at": document["unlearned_at"],
        "Restored at": document["restored_at"],
        "Purged at": document["purged_at"],
        "Purged by": document.get("purged_by"),
    }
    amounts = {name.replace("_", " ").capitalize(): f"{n:,}" for name, n in document["counts"].items() if n}
    if in_branches := document.get("branch_events"):
        amounts["Events selected in branches"] = f"{in_branches:,}"
    checked = {
        "Checked at": document["issued_at"],
        "Hash chain": "intact in every log",
        "Events selected or derived": f"{found['events_covered']:,}",
        "Of those, still with content": f"{found['events_with_content']:,}",
        "The target's own value": "erased" if found["target_erased"] else "still stored",
    }
    copies = [
        f"{copy['form'].capitalize()} to {copy['location']} at {copy['taken_at']}: "
        + ("may hold the content" if copy["may_hold_content"] else "taken after the unlearn, without it")
        for copy in document["copies"]
    ]
    evidence = {
        "Store": document["store_id"],
        "Anchor": document["anchor"],
        "Commitment to the target": document.get("commitment"),
        "SHA-256 of the ledger": applies and applies["ledger_sha256"],
        "Signature": "none" if signature is None else f"{signature['algorithm']}: {signature['value']}",
        "SHA-256 of the public key": signature and signature["key_sha256"],
        "SHA-256 of the JSON file": sha256(as_json.encode()).hexdigest(),
        "Selected event ids": ", ".join(map(str, document["event_ids"])) or "none",
    }
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
{"".join(banners)}
<h2>The request</h2>
{_table(request)}
<h2>How much</h2>
{_table({"Scopes": len(document["scopes"]), **amounts})}
<h2>What the files show</h2>
{_table(checked)}
<h2>Forks and exports</h2>
{_list(copies or ["None were taken."])}
<h2>What a purge does not reach</h2>
{_list(document["not_reached"])}
<h2>Evidence</h2>
<p>This page is for reading. The JSON file is the certificate: check it with
<code>mnemolog audit STORE --check FILE</code>.</p>
{_table(evidence)}
</html>
"""


def _table(rows: Mapping[str, object]) -> str:
    cells = (
        f"<tr><th>{escape(name)}</th><td>{escape(str(value))}</td></tr>\n"
        for name, value in rows.items()
        if value is not None
    )
    return f"<table>\n{''.join(cells)}</table>"


def _list(items: Iterable[str]) -> str:
    return "<ul>\n" + "".join(f"<li>{escape(item)}</li>\n" for item in items) + "</ul>"
