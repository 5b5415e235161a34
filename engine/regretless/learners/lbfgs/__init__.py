"""A batch learner: `learner` keeps a pass in a `sample`, and `solver` fits it."""
