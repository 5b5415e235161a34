"""The image's health check: it exits with 0 if the server on this machine is ready."""

import contextlib
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

from regretless_service.environment import DEFAULT_PORT, value_for

HOST = "127.0.0.1"
SECONDS = 4


def is_ready() -> bool:
    """It asks in both ways, since it cannot see whether a flag turned TLS on."""
    port = int(value_for("port") or DEFAULT_PORT)
    # The certificate is for the server's public name, and nothing secret is sent.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    for connection in (
        HTTPConnection(HOST, port, timeout=SECONDS),
        HTTPSConnection(HOST, port, timeout=SECONDS, context=unverified),
    ):
        with contextlib.closing(connection), contextlib.suppress(OSError, HTTPException):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
    return False


if __name__ == "__main__":
    sys.exit(not is_ready())
