"""The service configuration, which is a view of the model's spec, and the model's properties."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

import msgspec
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from regretless.errors import SpecError, pointer_to
from regretless_service.admin import models
from regretless_service.admin.amendments import Amendment, amend
from regretless_service.log.changes import ModelRecord
from regretless_service.log.specs import Spec, fill
from regretless_service.personalizer.call import Call, require_bandit
from regretless_service.serving.model import ServedModel

SHORTEST_WAIT = timedelta(seconds=5)
NOTE = "personalizer"
"""Where a model's record keeps the fields that have no effect here, to give them back."""

AGGREGATES = {"earliest": "first", "sum": "sum", "max": "max"}
MODES = {"Online": "online", "Apprentice": "apprentice", "LoggingOnly": "frozen"}


def _any_case(names: dict[str, str]) -> BeforeValidator:
    spelled = {name.lower(): name for name in names}
    return BeforeValidator(lambda value: spelled.get(str(value).lower(), value))


class Inert(BaseModel):
    """The fields that have no effect here."""

    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)

    model_export_frequency: timedelta | None = timedelta(minutes=5)
    log_retention_days: int | None = Field(default=None, ge=-1, lt=2**31)
    model_retrain_days: int | None = Field(default=0, ge=-(2**31), lt=2**31)
    is_auto_optimization_enabled: bool | None = False
    auto_optimization_frequency: timedelta | None = None
    auto_optimization_start_date: datetime | None = None
    is_inference_explainability_enabled: bool | None = None


class Configuration(Inert):
    """A field that a PUT leaves out, or sends as null, stays as it is."""

    reward_wait_time: timedelta | None = None
    default_reward: float | None = None
    reward_aggregation: Annotated[
        Literal["earliest", "sum", "max"] | None, _any_case(AGGREGATES)
    ] = None
    exploration_percentage: float | None = Field(default=None, ge=0, le=1)
    learning_mode: Annotated[
        Literal["Online", "Apprentice", "LoggingOnly"] | None, _any_case(MODES)
    ] = None
    log_mirror_enabled: bool | None = False


async def get_configuration(call: Call) -> dict[str, Any]:
    """The configuration as it is now."""
    record = await call.worker.record(call.model)
    require_bandit(record.spec)
    days = math.ceil(call.worker.context.settings.retention_seconds / 86_400)
    return _view(record, days).model_dump(mode="json", by_alias=True, exclude_none=True)


async def put_configuration(call: Call) -> dict[str, Any]:
    """Change the spec's `rewards`, `mode` and share of random decisions. Learning is kept."""
    wanted = _read(call.body)
    inert = wanted.model_dump(
        mode="json",
        by_alias=True,
        include=set(Inert.model_fields),
        exclude_unset=True,
        exclude_none=True,
    )

    def plan(record: ModelRecord) -> Amendment | None:
        require_bandit(record.spec)
        spec = _applied(wanted, _view(record), record.spec)
        notes = record.notes | {NOTE: record.notes.get(NOTE, {}) | inert}
        if (spec, notes) == (record.spec, record.notes):
            return None
        return Amendment(b"spec", msgspec.structs.replace(record, spec=spec, notes=notes))

    await call.worker.using(call.model, lambda model: amend(call.worker, model, plan))
    return await get_configuration(call)


async def model_properties(call: Call) -> dict[str, Any]:
    """When the model was created or last reset, and when it last changed."""

    async def read(model: ServedModel) -> dict[str, Any]:
        await model.sync()
        require_bandit(model.spec)
        dates = model.follower.replica.dates
        times = {"creationTime": dates.created, "lastModifiedTime": dates.modified}
        return {name: datetime.fromtimestamp(time / 1000, UTC) for name, time in times.items()}

    return await call.worker.using(call.model, read)


async def reset_model(call: Call) -> None:
    """Forget all that was learned."""
    require_bandit((await call.worker.record(call.model)).spec)
    await models.reset(call.worker, call.model)


def _read(body: bytes) -> Configuration:
    try:
        wanted = Configuration.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise SpecError(first["msg"], pointer_to(*first["loc"])) from None
    if wanted.log_mirror_enabled:
        detail = "logs are not mirrored to Azure Storage; export the decision log instead"
        raise SpecError(detail, "/logMirrorEnabled")
    return wanted


def _random_share(spec: Spec) -> str | None:
    """The explorer's parameter that spreads a share of the decisions evenly over the actions."""
    return next((name for name in ("epsilon", "floor") if name in spec.engine["explore"]), None)


def _view(record: ModelRecord, retention_days: int = -1) -> Configuration:
    spec, rewards = record.spec, record.spec.rewards
    ours = {
        "rewardWaitTime": timedelta(seconds=rewards.window_seconds),
        "defaultReward": rewards.default,
        "rewardAggregation": _key_of(AGGREGATES, rewards.aggregate),
        "explorationPercentage": spec.engine["explore"].get(_random_share(spec), 0),
        "learningMode": _key_of(MODES, spec.mode),
        "logRetentionDays": retention_days,
    }
    return Configuration.model_validate(ours | record.notes.get(NOTE, {}))


def _applied(wanted: Configuration, now: Configuration, spec: Spec) -> Spec:
    """Only a value that changes is held to Personalizer's range, so what GET gave is accepted."""
    flat = spec.flat()
    rewards = flat["rewards"]
    if (wait := wanted.reward_wait_time) is not None and wait != now.reward_wait_time:
        if wait < SHORTEST_WAIT:
            raise SpecError("the shortest is PT5S", "/rewardWaitTime")
        rewards["window_seconds"] = wait.total_seconds()
    if (default := wanted.default_reward) is not None and default != now.default_reward:
        if abs(default) > 1:
            raise SpecError("it must be from -1 to 1", "/defaultReward")
        rewards["default"] = default
    if wanted.reward_aggregation:
        rewards["aggregate"] = AGGREGATES[wanted.reward_aggregation]
        if rewards["aggregate"] != "first":
            rewards["learn_at"] = "window_end"
    if wanted.learning_mode:
        flat["mode"] = MODES[wanted.learning_mode]
    if wanted.exploration_percentage not in (None, now.exploration_percentage):
        if (parameter := _random_share(spec)) is None:
            raise SpecError("this model's explorer has no such share", "/explorationPercentage")
        flat["explore"] = flat["explore"] | {parameter: wanted.exploration_percentage}
    return fill(flat)


def _key_of(names: dict[str, str], value: str) -> str:
    return next(theirs for theirs, ours in names.items() if ours == value)
