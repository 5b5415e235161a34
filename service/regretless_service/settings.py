"""A server's settings. Each field is a flag of `regretless serve` and a `REGRETLESS_*` variable."""

import re
from typing import Literal, Self
from urllib.parse import unquote

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, field_validator

from regretless.inputs.limits import Limits
from regretless_service.environment import DEFAULT_PORT, value_for, variable_for
from regretless_service.store.redis.url import SCHEMES

MEBIBYTE = 2**20
SHORTEST_KEY = 16
_MODELS = re.compile(r"[A-Za-z0-9_.-]+\*?|\*")

SHARED_FOLDER = "_REGRETLESS_SHARED_FOLDER"
"""The variable by which `regretless serve` tells its workers where to pool their metrics."""


def default_store() -> str:
    """The URL of the embedded store in the user's data folder."""
    return f"sqlite:///{platformdirs.user_data_path('regretless') / 'regretless.db'}"


def passwords_in(url: str) -> list[str]:
    """The passwords in a store's URL, as written and decoded, even if the URL is malformed."""
    if url.startswith("sqlite:"):
        return []
    written = re.findall(r"://[^:@]*:(.+)@", url) + re.findall(r"password=([^&]+)", url)
    return [form for password in written for form in (password, unquote(password))]


def _listed(keys: str) -> list[list[str]]:
    return [words for entry in keys.split(",") if (words := entry.split())]


class Settings(BaseModel):
    """How one server runs. Nothing here changes what a model learns from an example."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535, description="The port to listen on.")
    tls_cert: str = Field(
        default="", description="Speak HTTPS with the certificate chain in this PEM file."
    )
    tls_key: str = Field(default="", description="The PEM file of its key, not encrypted.")
    workers: int = Field(default=1, ge=1, description="Worker processes.")
    store: str = Field(
        default_factory=default_store,
        repr=False,
        description="sqlite:///PATH, or redis[s][+sentinel|+cluster]://... "
        "The default is a file in your data folder.",
    )
    keep_deciding: bool = Field(
        default=False,
        description="While the store is down, answer /predict with `logged: false`, not 503.",
    )
    one_learner: bool = Field(
        default=False,
        description="One worker learns each model, and the others take that up within a second. "
        "For a model that has outgrown one core.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least severe messages to print."
    )
    log_format: Literal["auto", "json", "text"] = Field(
        default="auto", description="json, text, or auto: text on a terminal, else json."
    )
    log_requests: bool = Field(default=False, description="Log a line for every request.")
    log_values: bool = Field(
        default=False, description="Log the messages of exceptions, which may quote features."
    )
    decide_keys: str = Field(
        default="",
        repr=False,
        description="API keys that decide and reward, joined by commas. After a key, names or "
        "prefixes limit it to some models: `KEY shop news-*`.",
    )
    teach_keys: str = Field(default="", repr=False, description="API keys that may /learn.")
    read_keys: str = Field(default="", repr=False, description="API keys that may only look.")
    admin_keys: str = Field(default="", repr=False, description="API keys that may do anything.")
    allow_no_key: bool = Field(
        default=False, description="Listen beyond loopback although no API key is set."
    )
    checkpoint_seconds: float = Field(
        default=60, gt=0, description="Checkpoint a model that has changed this often."
    )
    checkpoint_entries: int = Field(
        default=20_000, ge=1, description="Checkpoint sooner, after this many log entries."
    )
    idle_seconds: float = Field(
        default=600, gt=0, description="A model that has had no call for this long leaves memory."
    )
    retention_bytes: int = Field(
        default=256 * MEBIBYTE, ge=0, description="Trim a model's log to this size."
    )
    retention_seconds: float = Field(
        default=30 * 86_400, ge=0, le=1e10, description="Trim log entries older than this."
    )
    archive: str = Field(
        default="",
        repr=False,
        description="Write logs here as Parquet before they are trimmed: a folder, or a URL such "
        "as s3://bucket/prefix.",
    )
    auto_snapshot_bytes: int = Field(
        default=64 * MEBIBYTE, ge=0, description="The size of one model's automatic snapshots."
    )
    max_pending: int | None = Field(
        default=None,
        ge=1,
        description="Decisions of one model that may await a reward: by default 1,000,000, "
        "or 10,000,000 if it has outcomes.",
    )
    max_body_bytes: int = Field(
        default=16 * MEBIBYTE, ge=1, description="The largest JSON body of a request."
    )
    max_item_bytes: int = Field(
        default=4 * MEBIBYTE,
        ge=1,
        description="The largest question or example, which is stored whole.",
    )
    max_batch_items: int = Field(default=10_000, ge=1, description="The most items in a batch.")
    max_batch_scores: int = Field(
        default=250_000, ge=1, description="The most actions, tokens and `k` labels in a call."
    )
    max_batch_features: int = Field(
        default=20_000_000, ge=1, description="The most features in a batch, crossed ones included."
    )
    max_model_bytes: int = Field(
        default=2048 * MEBIBYTE,
        ge=1,
        description="The largest `memory_mb`, and the largest upload, packed or unpacked.",
    )
    max_models: int = Field(default=10_000, ge=1, description="The most models in the store.")
    max_snapshots: int = Field(default=100, ge=1, description="The most snapshots of one model.")
    max_nesting: int = Field(
        default=Limits.nesting, ge=1, le=500, description="Levels of objects and lists."
    )
    max_features: int = Field(
        default=Limits.features, ge=1, le=2**31, description="Features of one item."
    )
    max_crossed_features: int = Field(
        default=Limits.crossed_features, ge=1, le=2**40, description="Crossed features of one item."
    )
    max_actions: int = Field(
        default=Limits.actions, ge=1, le=2**31, description="Actions, candidates, costs or tokens."
    )
    max_labels: int = Field(
        default=Limits.labels, ge=1, le=2**31, description="Labels of one example."
    )
    max_id_length: int = Field(
        default=Limits.id_length, ge=64, le=2**16, description="Characters in an id or a label."
    )
    max_in_flight: int = Field(
        default=4096, ge=1, description="Calls that one worker holds at once; more are 503."
    )
    max_in_flight_bytes: int = Field(
        default=128 * MEBIBYTE, ge=1, description="The bytes of those calls' bodies; more are 503."
    )

    @field_validator("store")
    @classmethod
    def _known_scheme(cls, url: str) -> str:
        if not url.startswith(("sqlite:///", *SCHEMES)):
            raise ValueError("expected sqlite:///PATH, or redis[s][+sentinel|+cluster]://...")
        return url

    @field_validator("decide_keys", "teach_keys", "read_keys", "admin_keys")
    @classmethod
    def _sound_keys(cls, keys: str) -> str:
        entries = _listed(keys) or [[""]] * bool(keys)
        if not all(re.fullmatch(f"[!-~]{{{SHORTEST_KEY},}}", key) for key, *_ in entries):
            raise ValueError(
                f"a key is at least {SHORTEST_KEY} printable ASCII characters with no space; "
                "`openssl rand -hex 24` makes one"
            )
        if not all(_MODELS.fullmatch(each) for _, *models in entries for each in models):
            raise ValueError("after a key come the names of models, or prefixes such as news-*")
        return keys

    def api_keys(self) -> dict[str, list[list[str]]]:
        """By scope, each API key followed by the models that it is limited to."""
        scopes = ("decide", "teach", "read", "admin")
        return {scope: _listed(getattr(self, f"{scope}_keys")) for scope in scopes}

    def secrets(self) -> list[str]:
        """What must never be shown."""
        keys = [key for keys in self.api_keys().values() for key, *_ in keys]
        return keys + passwords_in(self.store) + passwords_in(self.archive)

    def most_pending(self, *, has_outcomes: bool) -> int:
        return self.max_pending or (10_000_000 if has_outcomes else 1_000_000)

    def limits(self) -> Limits:
        """The bounds on one example."""
        return Limits(
            nesting=self.max_nesting,
            features=self.max_features,
            crossed_features=self.max_crossed_features,
            actions=self.max_actions,
            labels=self.max_labels,
            id_length=self.max_id_length,
        )

    @classmethod
    def from_environment(cls) -> Self:
        """The settings that the `REGRETLESS_*` variables give."""
        given = {field: value_for(field) for field in cls.model_fields}
        return cls.model_validate({field: value for field, value in given.items() if value})

    def to_environment(self) -> dict[str, str]:
        """The variables from which `from_environment` makes these settings."""
        return {variable_for(field): str(value) for field, value in self if value is not None}
