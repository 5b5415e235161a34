"""A server's settings. Each field is a flag of `regretless serve` and a `REGRETLESS_*` variable."""

import os
from typing import Literal, Self

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, field_validator

MEBIBYTE = 2**20


def default_store() -> str:
    """The URL of the embedded store in the user's data folder."""
    return f"sqlite:///{platformdirs.user_data_path('regretless') / 'regretless.db'}"


def variable_for(field: str) -> str:
    """The environment variable of a setting."""
    return f"REGRETLESS_{field.upper()}"


class Settings(BaseModel):
    """How one server runs. Nothing here changes what a model learns from an example."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65535, description="The port to listen on.")
    workers: int = Field(default=1, ge=1, description="Worker processes.")
    store: str = Field(
        default_factory=default_store,
        description="sqlite:///PATH, redis://... or rediss://... "
        "The default is a file in your data folder.",
    )
    keep_deciding: bool = Field(
        default=False,
        description="While the store is down, answer /predict with `logged: false`, not 503.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least severe messages to print."
    )
    checkpoint_seconds: float = Field(
        default=60, gt=0, description="Checkpoint a model that has changed this often."
    )
    checkpoint_entries: int = Field(
        default=20_000, ge=1, description="Checkpoint sooner, after this many log entries."
    )
    retention_bytes: int = Field(
        default=256 * MEBIBYTE, ge=0, description="Trim a model's log to this size."
    )
    retention_seconds: float = Field(
        default=30 * 86_400, ge=0, le=1e10, description="Trim log entries older than this."
    )
    max_pending: int = Field(
        default=1_000_000, ge=1, description="Decisions of one model that may await a reward."
    )
    max_body_bytes: int = Field(
        default=16 * MEBIBYTE, ge=1, description="The largest JSON body of a request."
    )
    max_batch_items: int = Field(default=10_000, ge=1, description="The most items in a batch.")
    max_model_bytes: int = Field(
        default=2048 * MEBIBYTE, ge=1, description="The largest model upload, packed or unpacked."
    )
    max_in_flight: int = Field(
        default=4096, ge=1, description="Calls that one worker holds at once; more are 503."
    )

    @field_validator("store")
    @classmethod
    def _known_scheme(cls, url: str) -> str:
        if not url.startswith(("sqlite:///", "redis://", "rediss://")):
            raise ValueError("expected sqlite:///PATH, redis://... or rediss://...")
        return url

    @classmethod
    def from_environment(cls) -> Self:
        """The settings that the `REGRETLESS_*` variables give."""
        given = {field: os.environ.get(variable_for(field)) for field in cls.model_fields}
        return cls.model_validate({field: value for field, value in given.items() if value})

    def to_environment(self) -> dict[str, str]:
        """The variables from which `from_environment` makes these settings."""
        return {variable_for(field): str(value) for field, value in self}
