"""pyarrow, which is an extra."""

from typing import Any

from regretless.errors import RegretlessError


def arrow() -> Any:
    """The module `pyarrow`, with the parts that are used here."""
    try:
        import pyarrow.compute
        import pyarrow.fs
        import pyarrow.parquet
    except ImportError:
        raise RegretlessError("Parquet needs pyarrow: pip install 'regretless[parquet]'") from None
    return pyarrow
