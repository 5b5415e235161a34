"""Loading a catalogue of each size, and what a page from it then costs the server.

    python -m bench.load.catalogue [--items 10000 1000000] [--store redis]

An item has a category, a brand, two tags and a price. There are as many subjects as items, with
ten likes each, drawn by Zipf's law. Both tables are loaded by the commands, while a client asks
another model for a decision every 20 ms. Then one client asks for pages of four slots, for random
subjects, and clicks one slot in twenty. Learning is what it costs to close those pages.
"""

import argparse
import contextlib
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv

from bench.tables import header
from harness.servers import RedisServer, Server

LIKES, RARE = 10, 20


def write_tables(folder: Path, count: int) -> None:
    generator = np.random.default_rng(0)

    def named(prefix: str, numbers: np.ndarray) -> list[str]:
        return [f"{prefix}{number}" for number in numbers.tolist()]

    brands = named("brand-", generator.integers(max(count // 100, 1), size=count))
    for position in generator.choice(count, RARE, replace=False):
        brands[position] = "rare"
    ids, tags = named("sku-", np.arange(count)), generator.integers(500, size=(count, 2)).tolist()
    items = {
        "id": ids,
        "category": named("category-", generator.integers(50, size=count)),
        "brand": brands,
        "tags": [f"tag-{first}|tag-{second}" for first, second in tags],
        "price": generator.lognormal(3, 1, count).round(2),
    }
    ranks = (count ** generator.random(LIKES * count)).astype(int) - 1
    subjects = generator.permutation(LIKES * count) % count
    likes = {
        "subject": pa.array(named("visitor-", np.arange(count))).take(subjects),
        "action": pa.array(ids).take(generator.permutation(count)[ranks]),
        "time": 1_700_000_000 + np.arange(LIKES * count),
    }
    for name, table in ("items", items), ("likes", likes):
        pyarrow.csv.write_csv(pa.table(table), folder / f"{name}.csv")


@contextlib.contextmanager
def neighbour(server: Server):
    """Gives the list that the other model's waits go into, in milliseconds."""
    waits, is_over = [], threading.Event()

    def ask() -> None:
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http:
            while not is_over.wait(0.02):
                started = time.perf_counter()
                http.post("/predict", json={"actions": ["a", "b"]}).raise_for_status()
                waits.append(1000 * (time.perf_counter() - started))

    (thread := threading.Thread(target=ask)).start()
    try:
        yield waits
    finally:
        is_over.set()
        thread.join()


def load(server: Server, folder: Path) -> dict[str, str]:
    def run(*arguments: object) -> None:
        command = [server.command[0], *map(str, arguments), "--model=shop", f"--url={server.url}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    started = time.perf_counter()
    with neighbour(server) as waits:
        run("catalogue", folder / "items.csv", "--split=tags=|")
        run("interactions", folder / "likes.csv")
    delays = " / ".join(f"{each:.0f}" for each in np.percentile(waits, [50, 99, 100]))
    return {
        "loading, s": f"{time.perf_counter() - started:.0f}",
        "the other model meanwhile, ms: median / p99 / longest": delays,
    }


def serve_pages(server: Server, count: int, pages: int) -> dict[str, str]:
    generator, process = np.random.default_rng(1), psutil.Process(server.process.pid)

    def cpu(work, times: int) -> float:
        before = sum(process.cpu_times()[:2])
        for _ in range(times):
            work()
        return 1000 * (sum(process.cpu_times()[:2]) - before) / times

    def page(**asked: object) -> dict:
        subject = f"visitor-{generator.integers(count)}"
        return server.post("/models/shop/predict", subject=subject, slots=4, **asked)

    def visit() -> None:
        event_id = page()["event_id"]
        for slot in np.flatnonzero(generator.random(4) < 0.05).tolist():
            server.post("/models/shop/reward", event_id=event_id, slot=slot, reward=1)

    def close() -> None:
        server.post("/models/shop/pending/close")

    cpu(visit, 200)
    close()
    asking, learning = cpu(visit, pages), cpu(close, 1) / pages
    rare, wide = {"brand": "rare"}, {"category": "category-7", "price": {"max": 10}}
    found = server.post("/models/shop/predict", filter=rare)["ranking"]
    assert len(found) == RARE
    return {
        "a page with its clicks, CPU ms": f"{asking:.2f}",
        "learning it, CPU ms": f"{learning:.2f}",
        f"a page whose filter leaves {RARE} items": f"{cpu(lambda: page(filter=rare), 300):.2f}",
        "a page whose filter leaves 0.5%": f"{cpu(lambda: page(filter=wide), 300):.2f}",
    }


def memory(server: Server) -> str:
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    sizes = dict(line.split()[:2] for line in lines if line.startswith("Vm"))
    return " / ".join(f"{int(sizes[name]) * 1024 / 1e6:.0f}" for name in ("VmRSS:", "VmHWM:"))


def measure(count: int, pages: int, store: str) -> dict[str, str]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_tables(folder, count)
        url = f"sqlite:///{folder}/store.db"
        if store == "redis":
            url = stack.enter_context(RedisServer(folder)).new_url()
        server = stack.enter_context(Server(folder, url))
        spec = {"task": "bandit", "catalogue": {"skip": "shown"}}
        server.http.put("/models/shop", json=spec).raise_for_status()
        figures = {"the worker before loading, MB: now / peak": memory(server)}
        figures |= load(server, folder)
        figures["the worker after loading, MB: now / peak"] = memory(server)
        server.stop()  # It writes a checkpoint, so that none falls among the pages.
        server.start()
        started = time.perf_counter()
        server.stats("shop")
        figures["opening it after a restart, s"] = f"{time.perf_counter() - started:.1f}"
        figures |= serve_pages(server, count, pages)
        return figures | {"the worker at the end, MB: now / peak": memory(server)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--store", choices=["sqlite", "redis"], default="sqlite")
    options = parser.parse_args()
    results = [measure(count, options.pages, options.store) for count in options.items]
    header("items", *(f"{count:,}" for count in options.items))
    for name in results[0]:
        print(f"| {name} | {' | '.join(each[name] for each in results)} |")


if __name__ == "__main__":
    main()
