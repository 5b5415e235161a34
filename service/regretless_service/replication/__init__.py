"""Keeping a worker's copy of a model at the end of its log, with checkpoints as shortcuts."""
