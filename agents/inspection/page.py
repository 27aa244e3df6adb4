"""The page as one file. Stored text is in it only as JSON, which the script puts into text nodes."""

import base64
import hashlib
import json
import re
from importlib import resources
from string import Template

from mnemolog.inspection import contents
from mnemolog.memory import Memory

# The console loads some of these as modules. Here they are joined into one, so their names must all differ.
_SCRIPTS = ("dom", "charts", "histogram", "layout", "tree", "timeline", "concepts", "mind", "main")
_IMPORT = re.compile(r"^import .*;\n", re.MULTILINE)


def gather(memory: Memory, max_episodes: int = contents.MAX_EPISODES) -> contents.Json:
    found = memory.extension.read(contents.of_scope, max_episodes, wait_for="signatures")
    audits = [contents.of_audit(report) for report in reversed(memory.unlearn_history())]
    return {"scope": memory.scope_name, **found, "audits": audits}


def render(data: contents.Json) -> bytes:
    script = "\n".join(_IMPORT.sub("", _asset(f"{name}.js")) for name in _SCRIPTS)
    style = _asset("shared.css") + _asset("page.css")
    # With no "<" in it, nothing in the data can end its element or open a comment.
    encoded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:"
    page = Template(_asset("page.html")).substitute(policy=policy, style=style, data=encoded, script=script)
    return page.encode(errors="backslashreplace")  # a scope's name may have a lone surrogate


def _asset(name: str) -> str:
    return (resources.files("mnemolog.inspection") / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
