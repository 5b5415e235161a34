"""Late outcomes, budgets and caps, through the service's own join."""
