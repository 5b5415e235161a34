"""The dashboard: a page of plain ES modules in `static/`, which calls the public API."""
