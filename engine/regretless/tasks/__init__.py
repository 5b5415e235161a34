"""The top of a stack: a task checks requests, runs batches, keeps score and words answers."""
