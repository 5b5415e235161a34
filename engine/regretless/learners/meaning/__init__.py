"""Labels by the meaning of a vector: `meaning.py` mixes what each label is like with any ranker."""
