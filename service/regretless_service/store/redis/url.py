"""What a Redis store's URL says. No message here quotes the URL, which may hold a password."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_OPTIONS = (*_FILES, "ssl_check_hostname", "ssl_strict")
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")
_WAIT_OPTIONS = ("wait_replicas", "wait_disk")

SCHEMES = tuple(
    f"{base}{topology}://"
    for base in ("redis", "rediss")
    for topology in ("", "+sentinel", "+cluster")
)


class Address(NamedTuple):
    """Where a server listens."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True, repr=False)
class RedisUrl:
    """`redis[s][+sentinel|+cluster]://[user:password@]host:port[,...][/service][/database]`."""

    topology: str
    """`sentinel`, `cluster`, or empty for one server."""
    addresses: list[Address]
    service: str
    """The name under which the Sentinels know the primary."""
    database: int
    login: dict[str, Any]
    sentinel_login: dict[str, Any]
    tls: dict[str, Any] | None
    wait_replicas: int
    wait_disk: bool


def parse(url: str) -> RedisUrl:
    """Read `url`, or raise a `ValueError` that says what is wrong with it."""
    if not url.startswith(SCHEMES):
        raise ValueError(f"a Redis URL starts with one of {', '.join(SCHEMES)}")
    scheme, _, rest = url.partition("://")
    base, _, topology = scheme.partition("+")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    credentials, _, hosts = authority.rpartition("@")
    username, _, password = map(unquote, credentials.partition(":"))

    usual_port = 26379 if topology == "sentinel" else 6379
    addresses = [_address(host, usual_port) for host in hosts.split(",")]
    if len(addresses) > 1 and not topology:
        raise ValueError(f"several hosts need {base}+sentinel:// or {base}+cluster://")
    service = ""
    if topology == "sentinel":
        service, _, path = path.partition("/")
        if not service:
            raise ValueError("name the Sentinels' service after the hosts, as in /mymaster")
    database = _number("the database", path or "0")
    if database and topology == "cluster":
        raise ValueError("Redis Cluster has only database 0")

    options = dict(parse_qsl(query, keep_blank_values=True))
    known = [*_WAIT_OPTIONS]
    known += _TLS_OPTIONS if base == "rediss" else ()
    known += _SENTINEL_OPTIONS if topology == "sentinel" else ()
    if not options.keys() <= set(known):
        raise ValueError(f"the options of a {scheme}:// URL are {', '.join(known)}")
    return RedisUrl(
        topology,
        addresses,
        unquote(service),
        database,
        login={"username": username or None, "password": password or None},
        sentinel_login={
            name.removeprefix("sentinel_"): options.get(name) for name in _SENTINEL_OPTIONS
        },
        tls=_tls(options) if base == "rediss" else None,
        wait_replicas=_number("wait_replicas", options.get("wait_replicas", "0")),
        wait_disk=_truth("wait_disk", options.get("wait_disk", "false")),
    )


def _address(text: str, usual_port: int) -> Address:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname:
            return Address(parts.hostname, parts.port or usual_port)
    except ValueError:
        pass
    raise ValueError("expected host or host:port; percent-encode any / or ? in a password")


def _tls(options: dict[str, str]) -> dict[str, Any]:
    files = {name: options[name] for name in _FILES if name in options}
    for name, path in files.items():
        if not Path(path).is_file():
            raise ValueError(f"{name} names no file")
    checked = _truth("ssl_check_hostname", options.get("ssl_check_hostname", "true"))
    tls: dict[str, Any] = {**files, "ssl_check_hostname": checked}
    if "ssl_strict" in options:
        way = "include" if _truth("ssl_strict", options["ssl_strict"]) else "exclude"
        tls[f"ssl_{way}_verify_flags"] = [ssl.VERIFY_X509_STRICT]
    return tls


def _number(name: str, text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ValueError(f"{name} must be a whole number")
    return int(text)


def _truth(name: str, text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError(f"{name} must be true or false")
    return text == "true"
