"""Figures and hints, added up from the log so that every replica has the same."""
