"""Load for a Regretless service: readers who are shown an article, and editors who tag them.

The run has models of its own, which it creates at the start and deletes at the end.
"""

import random
import secrets
from collections import deque
from statistics import fmean

import gevent
import requests
from gevent.pool import Group
from locust import FastHttpUser, constant_throughput, events, task
from locust.runners import WorkerRunner

TOPICS = ["politics", "sports", "business", "science", "culture", "travel", "food", "games"]
ARTICLES = [
    {"id": f"article-{number}", "features": {"topic": topic, "minutes": 2 + number}}
    for number, topic in enumerate(TOPICS)
]
CLICK_CHANCE = {True: 0.6, False: 0.05}
"""By whether the article is on the reader's favourite topic."""
CHANCE_REWARD = fmean(CLICK_CHANCE[topic == TOPICS[0]] for topic in TOPICS)

recent_rewards: deque[int] = deque(maxlen=2000)
recent_hits: deque[bool] = deque(maxlen=2000)
waiting_rewards = Group()


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--reward-delay", type=float, default=2.0, help="Mean, in seconds")
    parser.add_argument("--pace", type=float, default=10.0, help="Tasks a second for each user")
    parser.add_argument("--api-key", default="", env_var="REGRETLESS_API_KEY", is_secret=True)
    parser.add_argument(
        "--model-prefix", default=f"loadtest-{secrets.token_hex(4)}", help="Of the run's models"
    )


def authorization(options):
    return {"Authorization": f"Bearer {options.api_key}"} if options.api_key else {}


def manage(environment, method, model, spec=None):
    options = environment.parsed_options
    url = f"{environment.host.rstrip('/')}/models/{options.model_prefix}-{model}"
    response = requests.request(method, url, json=spec, headers=authorization(options), timeout=300)
    response.raise_for_status()
    return response


def create_models(environment):
    manage(environment, "PUT", "articles", {"task": "bandit"})
    manage(environment, "PUT", "tags", {"task": "multilabel"})


@events.init.add_listener
def prepare(environment, **_):
    """A new kind of model is compiled when it is created, so do that before the clock runs."""
    if isinstance(environment.runner, WorkerRunner):
        return
    if environment.host:
        create_models(environment)
    # Workers go on for a moment after the test is stopped, so the models must outlive it.
    events.quit.add_listener(lambda **_: finish(environment))


@events.test_start.add_listener
def start(environment, **_):
    recent_rewards.clear()
    recent_hits.clear()
    if not isinstance(environment.runner, WorkerRunner):
        create_models(environment)


@events.test_stopping.add_listener
def stop_rewarding(**_):
    waiting_rewards.kill()


@events.report_to_master.add_listener
def send_outcomes(data, **_):
    data["rewards"], data["hits"] = list(recent_rewards), list(recent_hits)
    recent_rewards.clear()
    recent_hits.clear()


@events.worker_report.add_listener
def gather_outcomes(data, **_):
    recent_rewards.extend(data["rewards"])
    recent_hits.extend(data["hits"])


def finish(environment):
    if not environment.host:
        return
    if recent_rewards:
        print(
            f"Reward reached: {fmean(recent_rewards):.3f} over the last {len(recent_rewards)} "
            f"decisions (chance {CHANCE_REWARD:.3f}, best possible {CLICK_CHANCE[True]:.3f})"
        )
    if recent_hits:
        print(f"Precision@1 reached: {fmean(recent_hits):.3f} over the last {len(recent_hits)}")
    for model in ("articles", "tags"):
        learned = manage(environment, "GET", model).json()["stats"]["learned"]
        print(f"The {model} model learned {learned} examples")
        manage(environment, "DELETE", model)


class Client(FastHttpUser):
    abstract = True
    concurrency = 100  # a user's rewards are sent beside its next requests
    model = ""

    def on_start(self):
        self.options = self.environment.parsed_options
        self._pace = constant_throughput(self.options.pace)

    def wait_time(self):
        return self._pace(self)

    def post(self, path, **body):
        """The answer, or None after a failure, which Locust has then counted."""
        body["model"] = f"{self.options.model_prefix}-{self.model}"
        response = self.client.post(path, json=body, headers=authorization(self.options))
        return response.json() if response.status_code == 200 else None


class Reader(Client):
    """Asks which article to show, and some time later says whether it was clicked."""

    weight = 4
    model = "articles"

    @task
    def read(self):
        favourite = random.choice(TOPICS)
        features = {
            "last_read": favourite,
            "device": random.choice(["phone", "tablet", "desktop"]),
            "visits": random.randint(1, 50),
        }
        if decision := self.post("/predict", features=features, actions=ARTICLES):
            is_favourite = decision["action"] == ARTICLES[TOPICS.index(favourite)]["id"]
            reward = int(random.random() < CLICK_CHANCE[is_favourite])
            recent_rewards.append(reward)
            waiting_rewards.spawn(self.reward, decision["event_id"], reward)

    def reward(self, event_id, reward):
        gevent.sleep(random.uniform(0, 2 * self.options.reward_delay))
        self.post("/reward", event_id=event_id, reward=reward)


class Editor(Client):
    """Teaches a multilabel model the topics of a text."""

    weight = 1
    model = "tags"

    @task
    def tag(self):
        labels = random.sample(TOPICS, random.randint(1, 3))
        words = [f"{label}{random.randrange(20)}" for label in labels for _ in range(4)]
        words += [f"word{random.randrange(1000)}" for _ in range(12)]
        if answer := self.post("/learn", features={"title": " ".join(words)}, labels=labels):
            best = answer["prediction"]["labels"][:1]
            recent_hits.append(any(label["id"] in labels for label in best))
