"""Learning from files: every format is transcoded, as a stream, to the JSON bodies of `/learn`.

text (bytes to lines) → a format (lines to rows) → examples (rows to checked batches) → training
and measures. `direct.py` is a shorter way from sparse text to the same batches. This package serves
the command line and the benchmarks; it is not a public API.
"""
