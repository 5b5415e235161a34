"""Schemathesis against our OpenAPI document: no 500, and no answer outside the schema.

SCHEMA_EXAMPLES and SCHEMA_SEED make a longer or another run.
"""

import os
import subprocess
import sys
from pathlib import Path

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]

CONFIGURATION = """
max-redirects = 0

[checks.not_a_server_error]
expected-statuses = ["2xx", "4xx", "503"]

[[operations]]
exclude-method = "DELETE"
parameters = { "path.name" = "default" }
"""


def test_generated_requests_get_documented_answers(start_server, tmp_path):
    server = start_server(f"sqlite:///{tmp_path}/store.db")
    server.http.put("/models/tags", json={"task": "multilabel"})
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += [f"--url={server.url}", f"--checks={','.join(CHECKS)}", "--phases=examples,fuzzing"]
    command += [f"--max-examples={os.environ.get('SCHEMA_EXAMPLES', '12')}", "--no-shrink"]
    command += [f"--seed={os.environ.get('SCHEMA_SEED', '1')}", "--generation-database=none"]
    command += ["--suppress-health-check=all", "--request-timeout=240", "--no-color"]
    environment = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert '"level": "error"' not in server.output()
