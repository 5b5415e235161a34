"""From a history and a context to candidates. It changes nothing; start at `retriever.py`."""
