"""Reductions, a folder for each problem."""
