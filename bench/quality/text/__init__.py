"""Learning from text by its meaning."""
