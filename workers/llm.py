"""The project's one way to a language model: any OpenAI-compatible chat endpoint."""

import http.client
import json
import re
import time
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

import pydantic

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import InvalidInputError, LlmError

Reply = TypeVar("Reply", bound=pydantic.BaseModel)

MAX_REPLY_BYTES = 1_000_000
_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 30.0
_TRANSIENT_STATUSES = frozenset({408, 409, 429, 500, 502, 503, 504, 529})
_MAX_REASON_CHARS = 400
_KEY_PART_CHARS = 8  # a word of a server's reason that has this much of the key is left out
_DROPPABLE = ("model", "temperature", "max_tokens", "response_format")
_ADVICE = {401: "check api_key", 403: "check api_key", 404: "check base_url and model"}


class _TransientError(Exception):
    def __init__(self, reason: str, pause_s: float = 0) -> None:
        super().__init__(reason)
        self.pause_s = pause_s


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would hand the key and the stored text to an address that the caller never named."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


class LlmProvider:
    """A chat model behind `base_url`, such as "http://127.0.0.1:8080/v1".

    `timeout` is in seconds, for each attempt. A failure that may pass is tried `retries` more times.
    `fields` are added to each request, `drop` names those to leave out, and `strict` is sent with a schema.
    Errors give the server's reason for a refusal, and never the key. A pickle holds the key, for workers.
    """

    def __init__(
        self,
        base_url: str,
        model: str,
        api_key: str | None = None,
        timeout: float = 60.0,
        retries: int = 2,
        max_tokens: int = 1024,
        *,
        fields: Mapping[str, Any] | None = None,
        drop: Sequence[str] = (),
        strict: bool | None = None,
    ) -> None:
        self.base_url = _checked_url(base_url)
        self.model = checks.label(model, "model")
        self.timeout = checks.number(timeout, "timeout", 0.001, 86_400)
        self.retries = checks.integer(retries, "retries", 0, 10)
        self.max_tokens = checks.integer(max_tokens, "max_tokens", 1, 1_000_000)
        self.fields = dict(sorted((checks.json_object(fields, "fields") or {}).items()))
        if own := self.fields.keys() & {"messages", "stream"}:
            raise InvalidInputError(f"fields cannot set {min(own)!r}")
        self.drop = sorted(checks.labels(drop, "drop", "a field to drop"))
        if unknown := set(self.drop).difference(_DROPPABLE):
            raise InvalidInputError(f"drop takes {', '.join(_DROPPABLE)}, not {min(unknown)!r:.60}")
        self.strict = None if strict is None else checks.flag(strict, "strict")
        self._api_key = None if api_key is None else checks.label(api_key, "api_key").strip()
        if self._api_key is not None and not _is_visible_ascii(self._api_key):
            raise InvalidInputError("api_key must be ASCII, without spaces or control characters")

    def __repr__(self) -> str:
        return f"LlmProvider({self.base_url!r}, {self.model!r})"

    def complete(self, system: str, user: str) -> str:
        """The reply to `user` under the instructions `system`. Stored text belongs in `user` only."""
        reply: str = self._ask(system, user, None)
        return reply

    def complete_json(self, system: str, user: str, schema: type[Reply]) -> Reply:
        """A reply that `schema` has validated. One that does not fit is asked for again."""
        reply: Reply = self._ask(system, user, schema)
        return reply

    def _ask(self, system: str, user: str, schema: type[pydantic.BaseModel] | None) -> Any:
        body = self._body(checks.text(system, "system"), checks.text(user, "user"), schema)
        for attempt in range(self.retries + 1):
            try:
                content = self._content(self._post(body))
                return content if schema is None else _validated(content, schema)
            except _TransientError as error:
                reason, pause_s = str(error), max(error.pause_s, _FIRST_PAUSE_S * 2**attempt)
            if attempt < self.retries:
                time.sleep(min(pause_s, _LONGEST_PAUSE_S))
        raise LlmError(f"{self!r} {reason} (attempts: {self.retries + 1})")

    def _body(self, system: str, user: str, schema: type[pydantic.BaseModel] | None) -> bytes:
        body: dict[str, Any] = {"model": self.model, "temperature": 0, "max_tokens": self.max_tokens}
        if schema is not None:
            shape = schema.model_json_schema()
            named = {"name": "reply", "schema": _closed(shape) if self.strict else shape}
            strictness = {} if self.strict is None else {"strict": self.strict}
            body["response_format"] = {"type": "json_schema", "json_schema": named | strictness}
            system += f"\nReply with one JSON object of this schema: {json.dumps(shape)}"
        body = {name: value for name, value in body.items() if name not in self.drop} | self.fields
        body["messages"] = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return json.dumps(body).encode()

    def _post(self, body: bytes) -> bytes:
        headers = {"Content-Type": "application/json", "User-Agent": "mnemolog"}
        if self._api_key is not None:
            headers["Authorization"] = f"Bearer {self._api_key}"
        request = urllib.request.Request(f"{self.base_url}/chat/completions", body, headers)
        is_local = urlsplit(self.base_url).hostname in ("localhost", "127.0.0.1", "::1")
        opener = urllib.request.build_opener(
            _NoRedirects, urllib.request.ProxyHandler({} if is_local else None)
        )
        deadline = time.monotonic() + self.timeout
        try:
            with opener.open(request, timeout=self.timeout) as response:
                return self._read(response, deadline)
        except urllib.error.HTTPError as error:
            with error:
                status, pause = error.code, error.headers.get("Retry-After", "")
                # The reason for refusing a key tends to spell out both its ends.
                reason = "" if status in (401, 403) else self._reason(error, deadline)
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                raise _TransientError(f"did not answer within {self.timeout:g} s") from None
            raise _TransientError(f"could not be reached: {type(cause).__name__}") from None
        answered = f"answered HTTP {status}" + (f": {reason}" if reason else "")
        if status in _TRANSIENT_STATUSES:
            raise _TransientError(answered, float(pause) if pause.isdecimal() else 0)
        advice = _ADVICE.get(status, "" if reason else "its own log may say why")
        raise LlmError(f"{self!r} {answered}" + (f"; {advice}" if advice else ""))

    def _reason(self, refusal: Any, deadline: float) -> str:
        """The server's own words, on one short line and without the key. Empty if they can't be read."""
        try:
            said = _message(self._read(refusal, deadline).decode(errors="replace"))
        except (OSError, http.client.HTTPException, LlmError):
            return ""
        if key := self._api_key:
            starts = range(max(len(key) - _KEY_PART_CHARS, 0) + 1)
            parts = re.compile("|".join(re.escape(key[at : at + _KEY_PART_CHARS]) for at in starts))
            said = " ".join("[key]" if parts.search(word) else word for word in said.split())
        return "".join(filter(str.isprintable, " ".join(said.split())[:_MAX_REASON_CHARS]))

    def _read(self, response: http.client.HTTPResponse, deadline: float) -> bytes:
        received = bytearray()
        while chunk := response.read1(65_536):
            received += chunk
            if len(received) > MAX_REPLY_BYTES:
                raise LlmError(f"{self!r} sent more than {MAX_REPLY_BYTES:,} bytes")
            if time.monotonic() > deadline:  # the socket's own timeout starts again with every byte
                raise TimeoutError
        return bytes(received)

    def _content(self, reply: bytes) -> str:
        try:
            choice = json.loads(reply)["choices"][0]
            if choice.get("finish_reason") == "length":
                raise LlmError(f"{self!r} was cut off; raise max_tokens, or the limit in its place")
            return checks.text(choice["message"]["content"], "content")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _TransientError("sent something that is not a chat completion with text") from None


def as_data(**fields: object) -> str:
    """Stored text as a JSON object for the user message, where it can't pass for an instruction's end."""
    return json.dumps(fields, ensure_ascii=False)


def at_most(items: int, **options: Any) -> Any:
    """A list field whose schema has a bound, without which a small model may repeat itself until cut off.

    A longer list, from a server that does not enforce the bound, is still taken.
    """
    return pydantic.Field(json_schema_extra={"maxItems": items}, **options)


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema as strict mode wants it: every property is required, with no default and no others."""
    closed = {name: value for name, value in schema.items() if name != "default"}
    for name in closed.keys() & {"properties", "$defs"}:
        closed[name] = {key: _closed(part) for key, part in schema[name].items()}
    for name in closed.keys() & {"anyOf", "oneOf", "allOf", "prefixItems"}:
        closed[name] = [_closed(part) for part in schema[name]]
    if "items" in closed:
        closed["items"] = _closed(schema["items"])
    if "properties" in closed:
        closed |= {"required": list(schema["properties"]), "additionalProperties": False}
    return closed


def _message(body: str) -> str:
    """The message in an error's JSON, or else the whole body."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return body
    for name in ("error", "message", "detail"):
        if isinstance(found, dict) and name in found:
            found = found[name]
    return found if isinstance(found, str) else body


def _validated(content: str, schema: type[Reply]) -> Reply:
    unfenced = content.strip().removeprefix("```json").removeprefix("```").removesuffix("```")
    try:
        return schema.model_validate_json(unfenced)
    except pydantic.ValidationError as error:
        kind = error.errors()[0]["type"]
        raise _TransientError(f"sent a reply that does not fit {schema.__name__}: {kind}") from None


def _checked_url(value: object) -> str:
    url = checks.label(value, "base_url").rstrip("/")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and _is_visible_ascii(url)
        is_valid = is_valid and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.netloc or "?" in url or "#" in url:
        raise InvalidInputError(
            "base_url must be an http or https address without a password or a query, such as "
            "http://127.0.0.1:8080/v1; a key goes in api_key"
        )
    return url


def _is_visible_ascii(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text
