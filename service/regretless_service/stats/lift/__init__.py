"""The comparison of a model with its holdout, whose unit is the subject."""
