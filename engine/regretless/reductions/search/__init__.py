"""Structured prediction as search: an output is a series of decisions, each a classification."""
