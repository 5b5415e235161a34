"""From JSON bytes to hashed sparse vectors: JSON scan → fields → text and crosses → example."""

HASHING = 1
"""The version of the map from JSON to features. A model keeps the version that it began with."""
