"""Stored items and histories, which turn a request with no `actions` into an ordinary one.

`catalogue.py` is the way in. `contents.py` is all that is stored, and `retrieval/` reads it.
"""
