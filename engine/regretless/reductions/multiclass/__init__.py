"""Multiclass classification: one label is right."""
