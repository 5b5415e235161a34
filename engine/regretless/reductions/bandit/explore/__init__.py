"""Explorers: from estimated costs to the distribution that a decision is drawn from."""
