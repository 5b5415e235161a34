"""The embedded store. `store.py` is the way in."""
