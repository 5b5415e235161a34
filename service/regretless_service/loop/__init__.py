"""The decision loop, with no HTTP in it: decide, join rewards, log, learn, checkpoint.

`models.Loop` is the way in.
"""
