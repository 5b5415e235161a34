"""From JSON bytes to hashed sparse vectors: JSON scan → fields → text and crosses → example."""

HASHING = 2
"""The version of the map from JSON to features. A model keeps the version that it began with.

Since 2, a sentence with no spaces has words, a long text tells which words it repeats, and a list
that looks like an embedding is a vector.
"""
