"""Hints: likely mistakes in how a model is used, told from the recent past."""
