"""Small native data structures that layers are built from."""
