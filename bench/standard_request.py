"""The standard request: 20 context features and 10 actions of 5 features, about 1.3 kB of JSON.

The context has 14 strings, of 2 to 1,000 values each and skewed as real ones are, and 6 numbers.
The actions are ten fixed articles, or ten from a larger catalogue.
"""

import math
import random
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

CARDINALITIES = {
    "device": 3,
    "os": 5,
    "browser": 8,
    "country": 50,
    "region": 200,
    "city": 1000,
    "language": 20,
    "referrer": 30,
    "plan": 4,
    "segment": 12,
    "weekday": 7,
    "daypart": 4,
    "campaign": 100,
    "returning": 2,
}
ACTIONS = 10


def standard_requests(seed: int = 0, catalogue: int = ACTIONS) -> Iterator[Json]:
    """An endless stream of `{"features": ..., "actions": ...}`."""
    generator = random.Random(seed)
    articles = [_article(number) for number in range(catalogue)]
    while True:
        features: Json = {
            name: f"{name[:2]}{int(size * generator.random() ** 2)}"
            for name, size in CARDINALITIES.items()
        }
        features |= {
            "age": generator.randint(18, 80),
            "visits": int(generator.expovariate(0.1)),
            "days_idle": int(generator.expovariate(0.2)),
            "spend": round(generator.lognormvariate(3, 1), 2),
            "scroll": round(generator.random(), 3),
            "hour": generator.randrange(24),
        }
        yield {"features": features, "actions": generator.sample(articles, ACTIONS)}


def click_rate(request: Json, action: str) -> float:
    """The chance that `action` is clicked: a segment has a topic, and the old like long reads."""
    context = request["features"]
    article = next(each["features"] for each in request["actions"] if each["id"] == action)
    liked = int(context["segment"][2:]) % 6 == int(article["topic"][1:])
    patience = (context["age"] - 49) / 18 * (article["words"] - 1100) / 500
    return 1 / (1 + math.exp(2.5 - 1.5 * liked - 0.4 * patience))


def _article(number: int) -> Json:
    generator = random.Random(number)
    features = {
        "topic": f"t{number % 6}",
        "author": f"w{generator.randrange(40)}",
        "format": generator.choice(["text", "video", "gallery"]),
        "words": generator.randint(200, 2000),
        "rating": round(generator.uniform(1, 5), 1),
    }
    return {"id": f"article-{number}", "features": features}
