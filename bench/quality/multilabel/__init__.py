"""Benchmarks of the multilabel task."""
