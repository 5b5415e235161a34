"""The `bandit` task. `task.py` builds on `slates.py`, and that on `single.py`."""
