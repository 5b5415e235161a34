"""The `REGRETLESS_*` variables, as the server and its health check both read them."""

import os

DEFAULT_PORT = 8000


def variable_for(field: str) -> str:
    """The environment variable of a setting."""
    return f"REGRETLESS_{field.upper()}"


def value_for(field: str) -> str | None:
    """What the environment gives for a setting, if anything.

    For a Service named `regretless`, Kubernetes sets `REGRETLESS_PORT=tcp://IP:PORT` in every pod.
    That is where the Service listens, which says nothing of where a pod should.
    """
    value = os.environ.get(variable_for(field), "")
    return None if not value or (field == "port" and value.startswith("tcp://")) else value
