"""The bandit beside Vowpal Wabbit, strictly online, on public data and on simulators."""
