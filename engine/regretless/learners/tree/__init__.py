"""Online regression trees: `learner` routes examples, and `trials` find the splits."""
