"""`accuracy`: `evidence` of how often answers are right, the `gate` that follows, its `report`."""
