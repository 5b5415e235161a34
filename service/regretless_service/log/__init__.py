"""A model's log: what its entries say, and the writer that commits them."""
