"""The joins that rest on cells: outcomes, rewards by subject, and sticky decisions."""
