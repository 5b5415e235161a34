"""Real servers on loopback, and faults to strike them with. Tests and benchmarks share it."""
