"""Multilabel ranking: any number of labels are relevant."""
