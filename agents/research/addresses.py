"""Which URLs and network addresses may be fetched."""

import re
from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from string import punctuation
from urllib.parse import quote, urljoin, urlsplit

from yarl import URL

HOST = re.compile(r"[a-z0-9_.-]+|[0-9a-f:.]+")
# Existing escapes stay as they are, since signed links depend on their exact spelling.
LEFT_UNQUOTED = "".join(set(punctuation) - set('"<>`\\'))

NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# What `is_global` lets through on some or all of the Python versions that we support.
NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2002::/16"),  # 6to4, which can wrap a private address
    ip_network("3fff::/20"),  # documentation
]


def web_url(text: str, base: str = "") -> URL | None:
    """The absolute URL as it is sent, or None unless it is http(s) with no credentials."""
    try:
        parts = urlsplit(urljoin(base, text.strip()))
        if parts.scheme not in ("http", "https") or "@" in parts.netloc:
            return None
        origin = URL(f"{parts.scheme}://{parts.netloc}")
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        target = quote(target, safe=LEFT_UNQUOTED, errors="surrogateescape")
        if not HOST.fullmatch(origin.raw_host or "") or not origin.host:
            return None
        return URL(f"{origin}{target}", encoded=True)
    except ValueError:
        return None


def is_public(address: str) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in NOT_PUBLIC)


def is_allowed(url: URL, allowed_hosts: Collection[str]) -> bool:
    """Whether an admin has listed this very host, alone or with this port."""
    for entry in map(str.strip, allowed_hosts):
        is_bare_ipv6 = entry.count(":") > 1 and "[" not in entry
        with suppress(ValueError):
            listed = URL(f"//[{entry}]" if is_bare_ipv6 else f"//{entry}")
            if listed.raw_host == url.raw_host and listed.explicit_port in (None, url.port):
                return True
    return False
