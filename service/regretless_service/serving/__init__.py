"""Answering calls: a worker, the models that it has loaded, and a class for each kind of model."""
