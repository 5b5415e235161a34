"""Whether the off-policy estimates and their intervals can be trusted."""
