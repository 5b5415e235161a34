"""Microsoft's two Python clients, unmodified, against our own server on loopback."""

import random
import socket

import pytest
from azure.ai.personalizer import PersonalizerAdministrationClient, PersonalizerClient
from azure.cognitiveservices import personalizer as old
from azure.core.credentials import AzureKeyCredential
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError
from msrest.authentication import CognitiveServicesCredentials

from harness.servers import PATIENCE, eventually
from regretless_service.personalizer.features import merged
from tests.service.api.test_slates import logged

ACTIONS = [{"id": id_, "features": [{"kind": id_}]} for id_ in ("pasta", "salad", "soup")]
SLOTS = [
    {"id": "main", "baselineAction": "soup", "features": [{"size": "large"}]},
    {"id": "side", "baselineAction": "salad", "excludedActions": ["pasta"]},
]


class Worker:
    """A model, and the clients whose endpoint it is."""

    def __init__(self, server, name, key="any"):
        self.server, self.name = server, name
        endpoint = server.url if name == "default" else f"{server.url}/loops/{name}/"
        self.prefix = endpoint.rstrip("/") + "/personalizer"
        options = {"credential": AzureKeyCredential(key), "use_env_settings": False}
        self.new = PersonalizerClient(endpoint, **options)
        self.admin = PersonalizerAdministrationClient(endpoint, **options)
        self.old = old.PersonalizerClient(endpoint, CognitiveServicesCredentials(key))
        self.old.config.proxies.use_env_settings = False

    def rewards(self):
        """What each event taught, once all windows have ended."""
        self.server.skip(600)
        eventually(lambda: not self.server.stats(self.name)["pending"])
        return {
            closed.decision.event_id: [slot.reward for slot in closed.slots]
            for closed in logged(self.server, self.name)
        }


@pytest.fixture
def make_loop(sqlite_service):
    return lambda **spec: Worker(sqlite_service, sqlite_service.create(**spec))


def test_the_older_client_ranks_rewards_and_activates(make_loop):
    loop = make_loop()
    actions = [old.models.RankableAction(**action) for action in ACTIONS]
    for event_id in ("a/b c", "activated", "never"):
        request = old.models.RankRequest(
            actions=actions,
            context_features=[{"time": "noon"}],
            excluded_actions=["soup"],
            event_id=event_id,
            defer_activation=event_id != "a/b c",
        )
        answer = loop.old.rank(request)
        loop.old.events.reward(event_id, 0.5)
    loop.old.events.activate("activated")
    assert loop.server.stats(loop.name)["learned"] == 0
    chances = {entry.id: entry.probability for entry in answer.ranking}
    assert (answer.event_id, chances["soup"]) == ("never", 0)
    assert chances[answer.reward_action_id] > 0
    assert sum(chances.values()) == pytest.approx(1)
    assert loop.rewards() == {"a/b c": [0.5], "activated": [0.5], "never": [None]}
    with pytest.raises(old.models.ErrorResponseException, match=r"InvalidRankRequest.*repeated"):
        loop.old.rank(old.models.RankRequest(actions=actions * 2))


def test_the_newer_client_teaches_a_model_with_clicks_alone(make_loop):
    loop, chance = make_loop(), random.Random(0)
    best = {"noon": "salad", "night": "soup"}
    for wave in range(3):
        clicks = 0
        for n, time in enumerate(chance.choices(list(best), k=40)):
            request = {"actions": ACTIONS, "contextFeatures": [{"time": time}]}
            answer = loop.new.rank(request | {"eventId": f"{wave}-{n}"})
            if answer["rewardActionId"] == best[time]:
                loop.new.reward(answer["eventId"], {"value": 1})
                clicks += 1
        loop.rewards()
    assert clicks >= 30
    assert loop.server.stats(loop.name).items() >= {"learned": 120, "hints": []}.items()
    loop.new.reward("0-0", {"value": 1})
    loop.new.reward("unknown", {"value": 1})
    before = loop.admin.get_model_properties()
    assert before["creationTime"] < before["lastModifiedTime"]
    loop.admin.reset_model()
    assert loop.server.stats(loop.name)["learned"] == 0
    assert loop.admin.get_model_properties()["creationTime"] > before["creationTime"]


def test_slots_have_their_own_baselines_and_rewards(make_loop):
    loop = make_loop(mode="apprentice", rewards={"aggregate": "sum"})
    for event_id in ("shown", "hidden"):
        request = {"actions": ACTIONS, "slots": SLOTS, "eventId": event_id, "deferActivation": True}
        answer = loop.new.rank_multi_slot(request)
        for request_id in ("first", "retried", "retried"):
            rewards = {"reward": [{"slotId": "side", "value": 0.25}]}
            loop.new.reward_multi_slot(event_id, rewards, request_id=request_id)
    loop.new.activate_multi_slot("shown")
    assert answer["slots"] == [
        {"id": "main", "rewardActionId": "soup"},
        {"id": "side", "rewardActionId": "salad"},
    ]
    with pytest.raises(HttpResponseError, match="multi-slot event"):
        loop.new.reward("shown", {"value": 1})
    assert loop.rewards() == {"shown": [0, 0.5], "hidden": [None, None]}


def test_the_configuration_is_a_view_of_the_spec(make_loop):
    loop = make_loop(rewards={"window_seconds": 0.5, "default": 3})

    def spec():
        return loop.server.http.get(f"/models/{loop.name}").json()["spec"]

    first, first_spec = loop.admin.get_service_configuration(), spec()
    assert loop.admin.update_service_configuration(first) == first
    assert spec() == first_spec
    required = "rewardWaitTime defaultReward rewardAggregation explorationPercentage"
    required += " modelExportFrequency logRetentionDays modelRetrainDays"
    assert set(required.split()) <= first.keys()
    wanted = first | {
        "rewardWaitTime": "PT4H",
        "defaultReward": -0.5,
        "rewardAggregation": "sum",
        "explorationPercentage": 0.2,
        "learningMode": "LoggingOnly",
        "modelExportFrequency": "PT1H",
        "logRetentionDays": -1,
        "modelRetrainDays": 2,
    }
    assert loop.admin.update_service_configuration(wanted) == wanted
    changed = {"rewardWaitTime": "PT5S"}
    assert loop.admin.update_service_configuration(changed) == wanted | changed
    nulls = dict.fromkeys(wanted)
    assert loop.admin.update_service_configuration(nulls) == wanted | changed
    now = spec()
    assert (now["mode"], now["explore"]["floor"]) == ("frozen", 0.2)
    assert now["rewards"].items() >= {"window_seconds": 5, "default": -0.5}.items()
    for field, value in [
        ("rewardWaitTime", "PT4S"),
        ("rewardWaitTime", "P400D"),
        ("rewardWaitTime", "soon"),
        ("defaultReward", 2),
        ("rewardAggregation", "median"),
        ("explorationPercentage", 20),
        ("logMirrorEnabled", True),
    ]:
        with pytest.raises(HttpResponseError, match=field) as refusal:
            loop.admin.update_service_configuration({"learningMode": "Online", field: value})
        assert refusal.value.error.code == "InvalidServiceConfiguration"
    assert spec() == now


@pytest.mark.parametrize("version", ["/v1.0", "/v1.1-preview.1", "/v1.1-preview.3", ""])
def test_every_family_of_urls_is_served(make_loop, version):
    loop = make_loop()
    http, prefix = loop.server.http, loop.prefix + version
    answer = http.post(f"{prefix}/rank", json={"actions": ACTIONS})
    assert (answer.status_code, set(answer.json())) == (
        201,
        {"ranking", "eventId", "rewardActionId"},
    )
    event = f"{prefix}/events/{answer.json()['eventId']}"
    assert http.post(f"{event}/activate").status_code == 204
    assert http.post(f"{event}/reward", json={"value": 1}).status_code == 204
    assert http.get(f"{prefix}/configurations/service").json()["rewardWaitTime"] == "PT10M"
    assert loop.server.stats(loop.name)["rewarded"] == 1


def test_an_empty_event_id_is_none(make_loop):
    loop = make_loop()
    ids = {loop.new.rank({"actions": ACTIONS, "eventId": ""})["eventId"] for _ in range(2)}
    assert len(ids - {""}) == 2


def test_errors_have_personalizers_shape(make_loop):
    loop = make_loop()
    http = loop.server.http
    deep = {}
    for _ in range(100):
        deep = {"in": deep}
    for path, body, target in [
        ("rank", {"actions": []}, "actions"),
        ("rank", {"actions": [None]}, "actions"),
        ("rank", {"eventId": "x" * 257}, "eventId"),
        ("rank", {"contextFeatures": [None]}, "contextFeatures"),
        ("rank", {"contextFeatures": [{"mixed": [1, "a"]}]}, "contextFeatures"),
        ("rank", {"contextFeatures": [deep]}, None),
        ("rank", {"excludedActions": ["pasta", "salad", "soup"]}, "excludedActions"),
        ("multislot/rank", {"slots": [SLOTS[0], SLOTS[0] | {"id": "twin"}]}, "slots"),
        ("multislot/rank", {"slots": [SLOTS[1] | {"baselineAction": "pasta"}]}, "slots"),
        ("multislot/rank", {"slots": [SLOTS[1] | {"baselineAction": "cake"}]}, "slots"),
    ]:
        answer = http.post(f"{loop.prefix}/{path}", json={"actions": ACTIONS} | body)
        error = answer.json()["error"]
        assert (answer.status_code, error["code"]) == (400, "InvalidRankRequest")
        assert error.get("target") == target
        assert answer.headers["x-ms-error-code"] == error["code"]
    assert loop.server.stats(loop.name)["decisions"] == 0
    with pytest.raises(HttpResponseError, match="InvalidRewardRequest"):
        loop.new.reward("e", {"value": float("nan")})
    with pytest.raises(HttpResponseError, match=r"ResourceNotFound.*PUT /models"):
        loop.admin.get_policy()
    with pytest.raises(HttpResponseError, match=r"ResourceNotFound.*no model named 'missing'"):
        Worker(loop.server, "missing").new.rank({"actions": ACTIONS})
    other = make_loop(task="regression")
    other.server.post("/learn", model=other.name, label=1)
    for call in ("get_service_configuration", "get_model_properties", "reset_model"):
        with pytest.raises(HttpResponseError, match="serve bandits"):
            getattr(other.admin, call)()
    assert other.server.stats(other.name)["learned"] == 1


def test_the_key_header_carries_our_keys(start_server, tmp_path):
    keys = {right: f"{right}-0123456789abcdef" for right in ("decide", "admin")}
    environment = {f"REGRETLESS_{right.upper()}_KEYS": key for right, key in keys.items()}
    server = start_server(f"sqlite:///{tmp_path}/regretless.db", environment=environment)
    application, operator = (Worker(server, "default", key) for key in keys.values())
    assert application.new.rank({"actions": ACTIONS})["eventId"]
    operator.admin.reset_model()
    with pytest.raises(HttpResponseError, match="InvalidApiAccess"):
        application.admin.reset_model()
    with pytest.raises(ClientAuthenticationError):
        Worker(server, "default", "wrong").new.rank({"actions": ACTIONS})
    refusal = server.http.get("/loops/missing/personalizer/v1.0/model/properties")
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (401, "Unauthorized")


def test_a_large_body_and_overload_have_personalizers_codes(start_server, tmp_path):
    flags = ("--max-in-flight", 1, "--max-body-bytes", 1000)
    server = start_server(f"sqlite:///{tmp_path}/regretless.db", *flags)

    def refusal(actions):
        answer = server.http.post("/personalizer/v1.0/rank", json={"actions": actions})
        return answer.is_error and (answer.status_code, answer.json()["error"]["code"])

    assert refusal(ACTIONS * 50) == (400, "PayloadSizeExceeded")
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as slow:
        head = "POST /personalizer/rank HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n"
        slow.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        # The server asks for the body only once this call holds the one place.
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        assert refusal(ACTIONS) == (503, "OperationNotAllowed")
    eventually(lambda: not refusal(ACTIONS))


def test_a_list_of_features_loses_nothing_but_private_names():
    given = [
        {"user": {"age": 31, "_id": 7}, "tag": "a", "size": 1, "gone": None},
        {"user": {"city": "Oslo"}, "tag": "b", "size": "large", "_note": "x"},
    ]
    assert merged(given) == {
        "user": {"age": 31, "city": "Oslo"},
        "tag": ["a", "b"],
        "size": {"0": 1, "1": "large"},
    }
