"""From a spec to a running model: the stack of layers, and the pipeline around it."""
