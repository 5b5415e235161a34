"""Sequence labelling beside CRFsuite and Vowpal Wabbit."""
