"""The `regretless` command: one file a subcommand, registered below.

A subcommand imports numba, FastAPI and the like inside its function, so that `--help` is instant.
"""

import atexit
import gc

import click

from regretless_service.cli.backups import backup, migrate, restore
from regretless_service.cli.catalogue import catalogue, interactions
from regretless_service.cli.demo import demo
from regretless_service.cli.download import download
from regretless_service.cli.evaluate import evaluate
from regretless_service.cli.export import export
from regretless_service.cli.forget import forget
from regretless_service.cli.import_rows import import_rows
from regretless_service.cli.predict import predict
from regretless_service.cli.serve import serve
from regretless_service.cli.simulate import simulate
from regretless_service.cli.test import measure
from regretless_service.cli.train import train
from regretless_service.cli.upload import upload


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="regretless")
def main() -> None:
    """Regretless: an online prediction and learning service."""
    atexit.register(gc.freeze)  # A last collection of numba's objects would take a second.


main.add_command(train)
main.add_command(predict)
main.add_command(measure)
main.add_command(serve)
main.add_command(download)
main.add_command(upload)
main.add_command(import_rows)
main.add_command(catalogue)
main.add_command(interactions)
main.add_command(export)
main.add_command(evaluate)
main.add_command(forget)
main.add_command(simulate)
main.add_command(demo)
main.add_command(backup)
main.add_command(restore)
main.add_command(migrate)
