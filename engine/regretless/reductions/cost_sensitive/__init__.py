"""Cost-sensitive classification: each action has its own cost."""
