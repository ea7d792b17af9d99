"""Taking a port. This comes before the models are loaded, so that a busy one fails at once."""

import errno
import ipaddress
import os
import socket

from manyways.errors import InputError

_REMEDIES = {
    errno.EADDRINUSE: "Stop what is using it, or choose another --port.",
    errno.EACCES: "Choose a --port above 1023.",
}
_OTHERWISE = "Give a --host of this machine, such as 127.0.0.1."


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host.strip("[]"), port, family, socket.SOCK_STREAM)[0][4]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        is_of_name = isinstance(error, socket.gaierror | UnicodeError)
        cause = "no such host" if is_of_name else os.strerror(number).lower()
        remedy = _REMEDIES.get(number, _OTHERWISE)
        raise InputError(f"Cannot listen on {host} port {port}: {cause}. {remedy}") from None
    # asyncio sets this only on sockets that it made. Without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return (
        f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"
    )
