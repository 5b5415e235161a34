"""Markdown tables of shares, printed as each row is measured."""


def header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def row(name: str, *shares: float | None) -> None:
    """In per cent. None leaves its cell empty."""
    cells = ["" if each is None else f"{100 * each:.1f}" for each in shares]
    print(f"| {' | '.join([name, *cells])} |", flush=True)
