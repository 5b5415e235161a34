"""A base learner that gives a mean and an uncertainty. `learner.py` says how the parts fit."""
