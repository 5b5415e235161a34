"""Servers under faults, long runs and neighbours that take all they may."""
