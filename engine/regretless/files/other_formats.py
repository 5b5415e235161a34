"""Formats of other tools that are not read, so that a message can name them and the way out."""

import re

SPACED_TABLE = (
    "a table with spaces between its columns; `awk -v OFS=, '{$1=$1} 1'` converts it to CSV"
)
_TO_TABLE = "save it as Parquet or CSV"
_BY_MAGIC = {
    rb"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    rb"PAR1[\x00-\x1f]": "a Parquet file, which cannot be read through a pipe or compressed again",
    rb"ARROW1\0\0|FEA1\0|\xff\xff\xff\xff": f"an Arrow or Feather file; {_TO_TABLE}",
    rb"Obj\x01": f"an Avro file; {_TO_TABLE}",
    rb"ORC[\x00-\x08\x0b\x0c\x0e-\x1f]|ORC.{0,40}\0": f"an ORC file; {_TO_TABLE}",
    rb"\x89HDF": f"an HDF5 file; {_TO_TABLE}",
    rb"\x93NUMPY": f"a NumPy array; {_TO_TABLE}",
    rb"\x80[\x02-\x05]": f"a Python pickle; {_TO_TABLE}",
    rb"SQLite format 3\0": "a SQLite database; export a table as CSV",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard; pipe it in through `zstd -dc`",
    rb".{257}ustar[\0 ]": "a tar archive; unpack it",
    rb"[\x05-\x09]\0{3,7}\d+\.\d+\.\d+\0": "a model or cache of Vowpal Wabbit; give its text",
    rb"REGRETLS": "a model file, where data is expected",
}
_BY_TEXT = {
    r"(%.*\n)*@relation\s": "ARFF, the format of Weka and OpenML; save it as CSV",
    r"%%MatrixMarket": "a Matrix Market file; save it in the libsvm format",
    r"<\?xml|<!doctype html|<html": "XML or HTML; save the data as CSV or JSON Lines",
    r"[-+.\d]+( \d+:\d+:[-+.\de]+)+ ?\n": "libffm's field:index:value; leave out the fields",
}


def binary_format(start: bytes) -> str | None:
    """What a file that starts with these bytes is, if it is no text."""
    return next((what for magic, what in _BY_MAGIC.items() if re.match(magic, start, re.S)), None)


def text_format(lines: list[str]) -> str | None:
    """What a file that starts with these lines is, if it is another tool's."""
    text = "".join(line.strip() + "\n" for line in lines)
    return next((what for start, what in _BY_TEXT.items() if re.match(start, text, re.I)), None)


def is_spaced_table(lines: list[str]) -> bool:
    """Ask last: the formats that are read have spaces too."""
    widths = {len(line.split()) for line in lines}
    return len(lines) > 1 and len(widths) == 1 and widths.pop() > 1
