"""Whether a request names this machine. Servers without a login check that, which stops DNS rebinding."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    """Of a Host header. It ignores the port, which an SSH tunnel changes."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return "@" not in host and (name == "localhost" or ipaddress.ip_address(name).is_loopback)
    except ValueError:
        return False
