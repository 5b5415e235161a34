"""How long each outcome takes to be reported, and from that, when silence should count.

A report is learned when it comes. If a decision with none learned its default at once, recent
decisions would look too bad, and if it waited for its window, too good. So it does so at a random
age. With p for the chance of a report and F for the distribution of its delay, the default has been
learned by the age t with the chance

    H(t) = F(t)·(1 - p) / (1 - p·F(t)).

Then a decision of any age has been learned with the chance F(t), and has a report with the chance
p·F(t), so the mean of what is learned is right at all times. A report that follows its default is
learned as an increment. A wrong F misleads only until the window ends, since each decision is
learned once in all.

F is each action's own. In each bin of ages, it is the reports over the decisions that are that old,
shrunk towards the shape for all actions.

Source: Chapelle, Modeling Delayed Feedback in Display Advertising (2014); Vernade, Cappé and
Perchet, Stochastic Bandit Models for Delayed Conversions (2017), whose count Σ F(age) this draws at
random.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

BINS = 24
MOST_ACTIONS = 256
"""That have delays of their own. When there are twice as many, the least shown lose theirs."""

_POWER = 4
"""Bin k ends at the window times (k/BINS) to this power. Checkpoints depend on both."""
_KNOTS = 32
_MEMORY, _PRIOR = 2000.0, 10.0
"""In reports."""
_DOUBT = 0.15
"""The share of a new action's reports that are expected at any time in the window."""

_PLACES = np.arange(BINS + 1) / BINS
_MIDDLES = ((_PLACES[:-1] + _PLACES[1:]) / 2) ** _POWER
_EVEN, _FIRST_GUESS = np.diff(_PLACES**_POWER), np.diff(_PLACES**2)

Floats = NDArray[np.float64]


class Cohort(Struct, gc=False):
    """The decisions that showed one action, or any."""

    times: list[int]
    totals: list[int]
    """How many had been made by each of `times`. Only the last of them moves."""
    reports: list[float] = field(default_factory=lambda: [0.0] * BINS)
    faded: list[float] = field(default_factory=lambda: [0.0] * BINS)
    """For each bin, the decisions that no longer count, as their reports do not."""
    began: int = 0
    heard: int = 0

    @classmethod
    def beginning(cls, time: int) -> "Cohort":
        return cls([time - 1, time], [0, 0], began=time)

    def decided(self, time: int, window: int) -> None:
        times, totals = self.times, self.totals
        if time - times[-2] > window / _KNOTS:
            times.append(times[-1])
            totals.append(totals[-1])
            while times[1] < time - window and len(times) > 2:
                del times[0], totals[0]
        times[-1] = max(time, times[-1])
        totals[-1] += 1

    def reported(self, made: int, delay: int, window: int) -> None:
        if made < self.began:
            return
        self.reports[min(int(BINS * (delay / window) ** (1 / _POWER)), BINS - 1)] += 1.0
        self.heard += 1
        if self.heard % _MEMORY == 0:
            self.faded = (self.faded + self._exposed(made + delay, window) / 2).tolist()
            self.reports = [each / 2 for each in self.reports]

    def rates(self, now: int, window: int, shape: Floats) -> Floats:
        """The chance of a report in each bin. Where little is known, they follow `shape`.

        Ages that few decisions have reached get no more than the oldest that many have.
        """
        reports, exposed = np.array(self.reports), self._exposed(now, window)
        chance = min((reports.sum() + 1.0) / (shape @ exposed + 2.0), 1.0)
        rates: Floats = (reports + _PRIOR * shape) / (
            np.maximum(exposed, reports) + _PRIOR / chance
        )
        if reports.sum() >= _PRIOR and exposed[0] > 0:  # Silence counted late would hit in a lump.
            last = np.flatnonzero(exposed >= exposed[0] / 4)[-1]
            rates[last:] = np.minimum(
                rates[last:], np.maximum(rates[last], reports[last:] / exposed[0])
            )
        return rates

    def _exposed(self, now: int, window: int) -> Floats:
        return np.maximum(
            np.interp(now - window * _MIDDLES, self.times, self.totals) - self.faded, 0
        )


class Schedule(NamedTuple):
    """p and F."""

    chance: float
    shares: Floats
    """Of the reports, by the start of each bin and by the window's end."""

    def wait(self, lot: float, window: int) -> int:
        """The age at which H reaches `lot`, in (0, 1)."""
        share = lot / (1.0 - self.chance * (1.0 - lot))
        return round(window * float(np.interp(share, self.shares, _PLACES)) ** _POWER)


class Delays(Struct, gc=False):
    """Those of one outcome, whose window is so many milliseconds."""

    window: int
    pooled: Cohort | None = None
    actions: dict[str, Cohort] = field(default_factory=dict)

    def decided(self, action: str, time: int) -> None:
        self.pooled = self.pooled or Cohort.beginning(time)
        self.pooled.decided(time, self.window)
        if action not in self.actions:
            if len(self.actions) >= 2 * MOST_ACTIONS:
                self._thin(time)
            self.actions[action] = Cohort.beginning(time)
        self.actions[action].decided(time, self.window)

    def reported(self, action: str, made: int, delay: int) -> None:
        for cohort in filter(None, (self.pooled, self.actions.get(action))):
            cohort.reported(made, delay, self.window)

    def schedule(self, action: str | None, now: int) -> Schedule:
        """None stands for an action that has none of its own."""
        pooled = (self.pooled or Cohort.beginning(now)).rates(now, self.window, _FIRST_GUESS)
        rates = (1.0 - _DOUBT) * pooled + _DOUBT * pooled.sum() * _EVEN
        if action in self.actions:
            rates = self.actions[action].rates(now, self.window, rates / rates.sum())
        shares = np.concatenate([[0.0], np.cumsum(rates)])
        return Schedule(min(float(shares[-1]), 1.0), shares / shares[-1])

    def _thin(self, now: int) -> None:
        def recent(action: str) -> int:
            cohort = self.actions[action]
            is_idle = cohort.times[-1] < now - self.window
            return 0 if is_idle else cohort.totals[-1] - cohort.totals[0]

        kept = sorted(self.actions, key=recent, reverse=True)[:MOST_ACTIONS]
        self.actions = {action: self.actions[action] for action in kept}
