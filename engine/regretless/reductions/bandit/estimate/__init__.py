"""Cost estimates: from the cost of one action to an example for the oracle."""
