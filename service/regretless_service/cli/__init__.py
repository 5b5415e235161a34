"""The `regretless` command: one file a subcommand, registered below.

A subcommand imports numba, FastAPI and the like inside its function, so that `--help` is instant.
"""

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="regretless")
def main() -> None:
    """Regretless: an online prediction and learning service."""
