"""Reading text as a data file, for tests."""

import json

from regretless.files.formats import read_rows
from regretless.files.rows import ReadOptions, Report


class Reader:
    """Writes content to a file and reads it back as decoded rows; keeps the lines and report."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, content, task="multiclass", name="data", features=None, **options):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.report = Report()
        spec = {"task": task, "features": features}
        chunks = list(read_rows([path], spec, ReadOptions(**options), self.report))
        self.lines = [line for rows in chunks for line in rows.lines]
        return [json.loads(body) for rows in chunks for body in rows.bodies]

    @property
    def notes(self):
        return "\n".join(self.report.notes)
