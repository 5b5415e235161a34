"""Contextual bandits: explore → cost estimate → cost-sensitive oracle → regression."""
