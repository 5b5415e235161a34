"""What operators do to models: create, change, inspect, export, undo and erase."""
