"""How soon a holdout finds a gain, and how seldom one that is not there."""
