"""From a spec to a running model: the registry, the stack, and the pipeline around it."""
