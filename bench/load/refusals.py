"""What refusing a large body costs a worker, and how long others wait meanwhile. Linux only."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from harness.refusals import MODELS, REFUSALS, Memory, Refusal
from harness.servers import Server


def measure(server: Server, refusal: Refusal) -> str:
    body, process = refusal.body(), psutil.Process(server.process.pid)
    with ThreadPoolExecutor(1) as sender, httpx.Client(trust_env=False) as other:
        memory, busy, longest = Memory(process.pid), sum(process.cpu_times()[:2]), 0.0
        started = time.perf_counter()
        sending = sender.submit(refusal.send, server.http, body)
        while not sending.done():
            asked = time.perf_counter()
            other.get(f"{server.url}/healthz")
            longest = max(longest, time.perf_counter() - asked)
            time.sleep(0.005)
        seconds, busy = time.perf_counter() - started, sum(process.cpu_times()[:2]) - busy
    assert sending.result().is_client_error
    megabytes = (len(body), memory.peak(), memory.kept())
    cells = [f"{each / 1e6:.0f}" for each in megabytes]
    return " | ".join(cells + [f"{1000 * each:.0f}" for each in (seconds, busy, longest)])


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, f"sqlite:///{folder}/db") as server,
    ):
        for name, spec in MODELS.items():
            server.http.put(f"/models/{name}", json=spec).raise_for_status()
        print("| Body | MB | Peak MB | Kept MB | Time ms | CPU ms | Longest `/healthz` ms |")
        print("|---" + "|--:" * 6 + "|")
        for name, refusal in REFUSALS.items():
            print(f"| {name} | {measure(server, refusal)} |", flush=True)


if __name__ == "__main__":
    main()
