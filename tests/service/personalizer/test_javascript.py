"""Microsoft's JavaScript client, unmodified, against our own server over TLS."""

import json
import os
import subprocess
from pathlib import Path

from harness.redis_groups import make_certificate
from harness.servers import PATIENCE

FOLDER = Path(__file__).with_name("javascript")
KEY = "admin-0123456789abcdef"


def test_the_client_ranks_and_rewards(start_server, tmp_path):
    assert (FOLDER / "node_modules").exists(), f"run scripts/test, or `npm ci` in {FOLDER}"
    certificate = make_certificate(tmp_path)
    store = f"sqlite:///{tmp_path}/regretless.db"
    server = start_server(store, "--admin-keys", KEY, certificate=certificate)
    printed = subprocess.check_output(
        ["node", FOLDER / "client.cjs", server.url, KEY],
        env={"PATH": os.environ["PATH"], "NODE_EXTRA_CA_CERTS": certificate[0]},
        timeout=PATIENCE,
    )
    ranked, rewarded, refused = json.loads(printed)
    assert (ranked["status"], ranked["body"]["rewardActionId"]) == ("201", "soup")
    assert rewarded["status"] == "204"
    assert (refused["status"], refused["headers"]["x-ms-error-code"]) == (
        "400",
        "InvalidRankRequest",
    )
    server.http.headers["Authorization"] = f"Bearer {KEY}"
    assert server.stats()["rewarded"] == 1
