"""Each player fills a page for a user, and hears which of its items were clicked."""

from typing import Any

import numpy as np
import scipy.sparse

from bench.quality.catalogue.audiences import Audience
from regretless import Model

SLOTS, ROUNDS = 4, 5


def teach(model: Model, page: dict[str, Any], clicks: list[bool], **asked: Any) -> None:
    """Report each slot of a page."""
    shown = [slot["action"] for slot in page["slots"]]
    for place, (slot, click) in enumerate(zip(page["slots"], clicks)):
        model.learn(
            **asked,
            actions=page["actions"],
            slots=len(shown),
            slot=place,
            earlier=shown[:place],
            action=slot["action"],
            probability=slot["probability"],
            reward=int(click),
        )


class Ours:
    def __init__(self, audience: Audience, seed: int, **catalogue: Any) -> None:
        spec = {"task": "bandit", "catalogue": {"skip": "shown", **catalogue}, "seed": seed}
        self.model = Model(spec)
        self.model.catalogue.update(
            {"id": item, "features": features} for item, features in enumerate(audience.features)
        )
        self.model.catalogue.add_interactions(
            {"subject": user, "action": item}
            for user, likes in enumerate(audience.known)
            for item in likes
        )

    def begin_round(self) -> None:
        pass

    def page(self, user: int) -> list[int]:
        self.last = self.model.predict(subject=user, slots=SLOTS)
        return [int(slot["action"]) for slot in self.last["slots"]]

    def hear(self, user: int, shown: list[int], clicks: list[bool]) -> None:
        teach(self.model, self.last, clicks, subject=user)


class BestSellers:
    """Counts each click at once. Ties go to the item that is listed first."""

    def __init__(self, audience: Audience) -> None:
        self.likes = np.zeros((len(audience.known), len(audience.features)), np.float32)
        for user, known in enumerate(audience.known):
            self.likes[user, known] = 1
        self.is_out, self.counts = self.likes > 0, self.likes.sum(axis=0)

    def begin_round(self) -> None:
        pass

    def scores(self, user: int) -> np.ndarray:
        return self.counts

    def page(self, user: int) -> list[int]:
        scores, shown = np.where(self.is_out[user], -np.inf, self.scores(user)), []
        for _ in range(SLOTS):
            shown.append(int(scores.argmax()))
            scores[shown[-1]] = -np.inf
        return shown

    def hear(self, user: int, shown: list[int], clicks: list[bool]) -> None:
        self.is_out[user, shown], self.likes[user, shown] = True, clicks
        self.counts[shown] += clicks


class Neighbours(BestSellers):
    """Item to item, by cosine. It is fitted before the first round, or before each."""

    def __init__(self, audience: Audience, refits: bool) -> None:
        super().__init__(audience)
        self.refits, self.table = refits, None

    def begin_round(self) -> None:
        if self.refits or self.table is None:
            liked = np.flatnonzero(self.counts)
            likes = scipy.sparse.csr_array(self.likes[:, liked])
            self.table = np.zeros_like(self.likes)
            self.table[:, liked] = likes @ self.weights(likes)

    def weights(self, likes: scipy.sparse.csr_array) -> np.ndarray:
        together = (likes.T @ likes).toarray()
        lengths = np.sqrt(together.diagonal())
        return together / np.outer(lengths, lengths)

    def scores(self, user: int) -> np.ndarray:
        return self.table[user]


class Ease(Neighbours):
    """Steck, Embarrassingly Shallow Autoencoders for Sparse Data (2019), with a ridge of 200."""

    def weights(self, likes: scipy.sparse.csr_array) -> np.ndarray:
        together = (likes.T @ likes).toarray()
        inverse = np.linalg.inv(together + 200 * np.eye(len(together), dtype=np.float32))
        return -inverse / inverse.diagonal()


def clicks_a_page(player: Ours | BestSellers, audience: Audience, seed: int = 0) -> list[float]:
    """In each round. Every user gets a page in each, in a random order."""
    generator, rounds = np.random.default_rng(seed), []
    for _ in range(ROUNDS):
        player.begin_round()
        total = 0
        for user in generator.permutation(len(audience.known)).tolist():
            shown = player.page(user)
            clicks = [item in audience.later[user] for item in shown]
            player.hear(user, shown, clicks)
            total += sum(clicks)
        rounds.append(total / len(audience.known))
    return rounds
