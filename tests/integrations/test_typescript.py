"""The client as it is packed, generated types, and OpenFeature's provider, under `tsc --strict`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "clients" / "typescript"
TOOLS = PACKAGE / "node_modules"


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory, sqlite_service):
    """It began empty, and has installed nothing but our package."""
    assert TOOLS.exists(), f"run scripts/test, or `npm ci` in {PACKAGE}"
    folder = tmp_path_factory.mktemp("project")
    packed = run(PACKAGE, "npm", "pack", "--silent", "--pack-destination", folder).strip()
    (folder / "package.json").write_text('{"type": "module"}')
    run(folder, "npm", "install", "--offline", "--no-audit", "--no-fund", folder / packed)
    assert [each.name for each in folder.glob("node_modules/[!.]*")] == ["regretless"]
    for scope in ("@types", "@openfeature"):
        (folder / "node_modules" / scope).symlink_to(TOOLS / scope)
    shutil.copytree(Path(__file__).with_name("typescript"), folder, dirs_exist_ok=True)
    (folder / "openapi.json").write_text(sqlite_service.http.get("/openapi.json").text)
    run(folder, TOOLS / ".bin/openapi-typescript", "openapi.json", "-o", "openapi.ts")
    flags = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    run(folder, TOOLS / ".bin/tsc", *flags, "--skipLibCheck", *folder.glob("*.ts"))
    return folder


def test_the_client_retries_falls_back_and_cancels(project, sqlite_service):
    assert run(project, "node", "client.js", sqlite_service.url) == ""


def test_the_javascript_provider_gets_a_flags_value(project, sqlite_service):
    flag = sqlite_service.create(catalogue={})
    sqlite_service.post(f"/models/{flag}/catalogue", items=[{"id": "red", "value": {"hue": 0}}])
    details = json.loads(run(project, "node", "flags.js", sqlite_service.url, flag))
    assert (details["value"], details["variant"]) == ({"hue": 0}, "red")
    rewarded = sqlite_service.post("/reward", model=flag, subject="ada", reward=1)
    assert rewarded["event_id"] == details["flagMetadata"]["event_id"]
