"""Multiclass reductions beside Vowpal Wabbit: accuracy, the paper's figures, and speed."""
