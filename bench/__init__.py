"""Benchmarks: each is `python -m bench.<name>` and prints Markdown tables."""
