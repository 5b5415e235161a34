"""Rewards as businesses have them: rare, large, late, and sometimes wrong."""
