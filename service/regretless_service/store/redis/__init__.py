"""The store for production. `store.py` is the way in, and `lua/` has the scripts."""
