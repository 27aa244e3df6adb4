"""Who is let in: the checks of a request's origin, its key and the size of its body."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.types import Message

from mnemolog.server.access import KEYLESS
from mnemolog.server.errors import ErrorType, Refusal, forbidden
from mnemolog.server.keys import Key
from mnemolog.server.listening import is_loopback
from mnemolog.server.service import Service

_OF_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


class Gate:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._keyless = service.settings.keyless

    async def admit(self, request: Request) -> Key:
        """The caller's key. The request is counted against its rate."""
        service, headers = self._service, request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}", *service.settings.origins):
            raise forbidden("pages of this Origin may not call the server; see --allow-origin")
        key: Key | None
        if (authorization := headers.get("authorization")) is not None:
            scheme, _, secret = authorization.partition(" ")
            secret = secret.strip() if scheme.lower() == "bearer" else ""
            key = service.ring.trusted(secret) or await asyncio.to_thread(service.ring.verify, secret)
            if key is None:
                raise Refusal(ErrorType.Unauthenticated, "the key is wrong, or was revoked")
        else:
            self._keyless = self._keyless and await asyncio.to_thread(service.ring.is_empty)
            if not self._keyless:
                raise Refusal(ErrorType.Unauthenticated, "send a key, as 'Authorization: Bearer KEY'")
            # A page that has its own name resolve to this machine sends that name as Host and as Origin.
            name = host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]
            local = request.client and is_loopback(request.client.host) and is_loopback(name.strip("[]"))
            if not local or any(one in headers for one in _OF_PROXIES):
                raise forbidden("the store has no key, so only localhost is served; see 'mnemolog keys add'")
            key = KEYLESS
        service.charge(key)
        return key

    def limited(self, request: Request, max_bytes: int) -> Callable[[], Awaitable[Message]]:
        """The request's `receive`, which refuses a body that is too large or that stalls."""
        too_large = Refusal(ErrorType.TooLarge, f"the body is larger than the limit of {max_bytes:,} bytes")
        declared, room = request.headers.get("content-length", ""), max_bytes
        if declared.isdecimal() and int(declared) > max_bytes:
            raise too_large

        async def receive() -> Message:
            nonlocal room
            try:
                async with asyncio.timeout(self._service.settings.body_seconds):
                    message = await request.receive()
            except TimeoutError:
                raise Refusal(ErrorType.Timeout, "the rest of the body did not arrive") from None
            if message["type"] == "http.disconnect":
                raise Refusal(ErrorType.Timeout, "the connection was closed before the body had arrived")
            if (room := room - len(message.get("body", b""))) < 0:
                raise too_large
            return message

        return receive

    async def body(self, request: Request) -> bytes:
        return await Request(
            request.scope, self.limited(request, self._service.settings.max_body_bytes)
        ).body()
