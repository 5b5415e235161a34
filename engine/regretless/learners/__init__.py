"""Base learners: the bottom of every stack."""
