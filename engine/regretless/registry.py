"""Every task and layer that a spec can name. A module is imported when a spec first needs it."""

import importlib
from typing import Any

REGISTRY: dict[str, dict[str, str]] = {
    "task": {
        "bandit": "tasks.bandit.task.Bandit",
        "binary": "tasks.scalar.Binary",
        "cost_sensitive": "tasks.cost_sensitive.CostSensitive",
        "multiclass": "tasks.multiclass.Multiclass",
        "multilabel": "tasks.multilabel.Multilabel",
        "regression": "tasks.scalar.Regression",
        "sequence": "tasks.sequence.Sequence",
    },
    "explore": {
        "bag": "reductions.bandit.explore.bag.Bag",
        "cover": "reductions.bandit.explore.cover.Cover",
        "epsilon_greedy": "reductions.bandit.explore.epsilon_greedy.EpsilonGreedy",
        "regcb": "reductions.bandit.explore.regcb.RegCB",
        "softmax": "reductions.bandit.explore.softmax.Softmax",
        "squarecb": "reductions.bandit.explore.squarecb.SquareCB",
        "thompson": "reductions.bandit.explore.thompson.Thompson",
        "ucb": "reductions.bandit.explore.ucb.UpperConfidenceBound",
    },
    "bandit": {
        "dm": "reductions.bandit.estimate.direct_method.DirectMethod",
        "dr": "reductions.bandit.estimate.doubly_robust.DoublyRobust",
        "ips": "reductions.bandit.estimate.inverse_propensity.InversePropensity",
        "mtr": "reductions.bandit.estimate.multitask_regression.MultitaskRegression",
        "offset_tree": "reductions.bandit.offset_tree.OffsetTree",
    },
    "cost_sensitive": {
        "filter_tree": "reductions.cost_sensitive.filter_tree.CostFilterTree",
        "regression": "reductions.cost_sensitive.regression.CostRegression",
    },
    "multiclass": {
        "active": "reductions.active.ActiveMulticlass",
        "all_pairs": "reductions.multiclass.all_pairs.AllPairs",
        "ecoc": "reductions.multiclass.output_codes.OutputCodes",
        "ect": "reductions.multiclass.tournament.Tournament",
        "filter_tree": "reductions.multiclass.filter_tree.FilterTree",
        "lomtree": "reductions.multiclass.lomtree.LomTree",
        "oaa": "reductions.multiclass.one_against_all.OneAgainstAll",
        "oaa_binary": "reductions.multiclass.one_against_all_binary.OneAgainstAllBinary",
        "oaa_weighted": "reductions.multiclass.one_against_all_weighted.OneAgainstAllWeighted",
        "recall_tree": "reductions.multiclass.recall_tree.RecallTree",
        "softmax": "reductions.multiclass.softmax.Softmax",
    },
    "multilabel": {
        "ova": "reductions.multilabel.one_versus_all.OneVersusAll",
        "ova_n": "reductions.multilabel.one_versus_all_normalized.OneVersusAllNormalized",
        "pal": "reductions.multilabel.pick_all_labels.PickAllLabels",
        "pal_n": "reductions.multilabel.pick_all_labels_normalized.PickAllLabelsNormalized",
        "plt": "reductions.multilabel.label_tree.LabelTree",
        "pol": "reductions.multilabel.pick_one_label.PickOneLabel",
    },
    "binary": {
        "active": "reductions.active.ActiveBinary",
        "direct": "reductions.scalar.direct.Direct",
    },
    "regression": {
        "direct": "reductions.scalar.direct.Direct",
        "standardized": "reductions.scalar.standardized.Standardized",
    },
    "sequence": {
        "independent": "reductions.search.independent.Independent",
        "search": "reductions.search.search.Search",
    },
    "policy": {
        "csoaa": "reductions.search.cost_per_label.CostPerLabel",
    },
    "learner": {
        "bayesian": "learners.bayesian.learner.Bayesian",
        "boosting": "learners.boosting.Boosting",
        "lbfgs": "learners.lbfgs.learner.LBFGS",
        "linear": "learners.linear.Linear",
        "network": "learners.network.Network",
        "newton": "learners.newton.Newton",
        "ranker": "learners.ranker.Ranker",
        "tree": "learners.tree.learner.Tree",
    },
}
"""By family, then by name. The reductions of a task are the family of its name."""


def load(family: str, name: str) -> Any:
    """The class behind a name."""
    module, _, attribute = REGISTRY[family][name].rpartition(".")
    return getattr(importlib.import_module(f"regretless.{module}"), attribute)
