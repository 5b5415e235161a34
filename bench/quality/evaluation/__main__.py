"""python -m bench.quality.evaluation --data DIR"""

from pathlib import Path

import click

from bench.quality.evaluation import agreement, coverage


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--runs", default=500, type=click.IntRange(min=1))
@click.option("--decisions", default=15_000, type=click.IntRange(min=coverage.UPDATES))
def main(data: Path, runs: int, decisions: int) -> None:
    """Check the estimates against an independent library, and the intervals against the truth."""
    agreement.print_table(data)
    coverage.print_table(runs, decisions)


if __name__ == "__main__":
    main()
