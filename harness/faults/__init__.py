"""The fault harness: real servers under traffic, seeded faults, and an audit after each."""
