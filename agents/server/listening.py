"""Where a server listens."""

import ipaddress
import socket

from mnemolog.eventlog.errors import IoError


def listen(host: str, port: int) -> socket.socket:
    # Not left to the resolver, which may have another idea of localhost.
    address = "127.0.0.1" if host == "localhost" else host
    try:
        listener = socket.create_server(
            (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except OSError as error:
        raise IoError(f"cannot listen on {host} port {port}: {error.strerror or error}") from error
    # Connections inherit it. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def host_of(listener: socket.socket) -> str:
    host: str = listener.getsockname()[0]
    return f"[{host}]" if ":" in host else host


def url_of(listener: socket.socket) -> str:
    return f"http://{host_of(listener)}:{listener.getsockname()[1]}"


def is_loopback(host: str) -> bool:
    """No name is looked up: any but localhost counts as another address."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
