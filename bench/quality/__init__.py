"""How well each task learns, beside its peers."""
