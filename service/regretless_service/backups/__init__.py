"""Copies of whole models: `reading` a store gives parts, for a `file` or for `restoring`."""
