"""What stands between a robust bandit and rewards that are wrong, missing or in other units."""
