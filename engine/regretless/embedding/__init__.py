"""From texts to vectors: a model's files → the encoder → bodies that carry their vectors."""
