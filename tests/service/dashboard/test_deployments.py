"""The page as it is deployed: on Redis with two workers, with keys, behind a proxy's prefix."""

import os
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from harness.servers import PATIENCE, Server
from tests.support.dashboard import card, play

ADMIN, READER, OF_THE_SHOP = (f"{each}-key-0123456789" for each in ("admin", "reader", "shop"))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, redis_server):
    keys = {"REGRETLESS_ADMIN_KEYS": f"{ADMIN},{OF_THE_SHOP} shop", "REGRETLESS_READ_KEYS": READER}
    folder = tmp_path_factory.mktemp("guarded")
    with Server(folder, redis_server.new_url(), "--workers=2", environment=keys) as server:
        server.http.headers["Authorization"] = f"Bearer {ADMIN}"
        server.http.put("/models/shop", json={"task": "bandit"}).raise_for_status()
        play(server, "shop", 1)
        yield server


@pytest.fixture
def prefixed(guarded):
    """The URL under which a proxy serves it."""

    class Forwarding(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith("/tools/regretless/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.removeprefix("/tools/regretless")
            answer = http.request(self.command, path, content=body, headers=dict(self.headers))
            self.send_response(answer.status_code)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = do_PUT = forward  # noqa: N815

        def log_message(self, *_):
            pass

    http = httpx.Client(base_url=guarded.url, trust_env=False, timeout=PATIENCE)
    with http, ThreadingHTTPServer(("127.0.0.1", 0), Forwarding) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/tools/regretless/"
        proxy.shutdown()


def enter(page, url, key):
    page.goto(url)
    page.get_by_label("API key").fill(key)
    page.get_by_label("API key").press("Enter")


def test_a_key_is_asked_for_and_the_first_commands_run_with_it_through_a_proxy(page, prefixed):
    enter(page, prefixed, "not-the-key")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    enter(page, prefixed, ADMIN)
    page.reload()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="with this page's key").click()
    lines = [page.evaluate("navigator.clipboard.readText()")]
    lines += [f"{each} -fs --noproxy '*'" for each in page.locator("pre").all_inner_texts()]
    assert ADMIN not in page.content() + page.url
    assert prefixed in lines[1]
    subprocess.run(["sh", "-ec", "\n".join(lines)], check=True, env={"PATH": os.environ["PATH"]})
    expect(card(page, "Join rate")).to_contain_text("100.0%")
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_a_reader_sees_all_and_changes_nothing(page, guarded):
    enter(page, f"{guarded.url}/#/shop/decisions", READER)
    expect(page.locator("details")).to_have_count(20)
    page.get_by_role("link", name="History").click()
    page.get_by_label("Name of a new snapshot").fill("mine")
    page.get_by_role("button", name="Take a snapshot").click()
    expect(page.get_by_role("alert")).to_contain_text("scope admin")
    expect(card(page, "Changes")).to_contain_text("Created")


def test_a_key_for_one_model_shows_that_one_alone(page, guarded):
    enter(page, guarded.url, OF_THE_SHOP)
    expect(page.get_by_role("navigation", name="Models").get_by_role("link")).to_have_count(1)
    expect(card(page, "Actions")).to_contain_text("winner")
    page.goto(f"{guarded.url}/#/default")
    expect(page.get_by_role("alert")).to_contain_text("does not reach")


def test_a_server_that_is_paused_is_not_live(page, guarded):
    enter(page, guarded.url, READER)
    expect(page.get_by_role("button", name="Live", exact=True)).to_be_visible()
    os.killpg(guarded.process.pid, signal.SIGSTOP)
    try:
        expect(page.get_by_role("button", name="Not live")).to_be_visible(timeout=30_000)
    finally:
        os.killpg(guarded.process.pid, signal.SIGCONT)
    expect(page.get_by_role("button", name="Live", exact=True)).to_be_visible()
