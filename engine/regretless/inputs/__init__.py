"""What a model is given, and the bounds on it. Nothing here imports numba."""
