"""`regretless serve` among its surroundings: TLS, Kubernetes and the image's health check."""

import os
import subprocess
import sys

import pytest

from harness.redis_groups import make_certificate
from harness.servers import Server, eventually, free_port
from regretless_service.cli.serve import serve
from regretless_service.environment import value_for
from regretless_service.settings import Settings

SERVICE_LINKS = {
    "REGRETLESS_PORT": "tcp://127.0.0.1:80",
    "REGRETLESS_PORT_80_TCP": "tcp://127.0.0.1:80",
    "REGRETLESS_PORT_80_TCP_PORT": "80",
    "REGRETLESS_SERVICE_HOST": "127.0.0.1",
    "REGRETLESS_SERVICE_PORT": "80",
}


def is_healthy(port):
    command = [sys.executable, "-m", "regretless_service.health_check"]
    check = subprocess.run(
        command, env=os.environ | {"REGRETLESS_PORT": str(port)}, capture_output=True
    )
    assert not check.stderr
    return check.returncode == 0


def options():
    return serve.make_context("serve", []).params


def test_a_kubernetes_service_of_our_name_sets_no_port(monkeypatch, start_server, tmp_path):
    for name, value in SERVICE_LINKS.items():
        monkeypatch.setenv(name, value)
    assert options()["port"] == Settings.from_environment().port == 8000
    assert value_for("port") is None
    start_server(f"sqlite:///{tmp_path}/store.db", environment=SERVICE_LINKS)
    monkeypatch.setenv("REGRETLESS_PORT", "9000")
    assert options()["port"] == Settings.from_environment().port == 9000


@pytest.mark.parametrize(("word", "meaning"), [("false", False), ("0", False), ("true", True)])
def test_a_flag_s_variable_means_what_it_says(monkeypatch, word, meaning):
    monkeypatch.setenv("REGRETLESS_ALLOW_NO_KEY", word)
    assert options()["allow_no_key"] is meaning


def test_the_health_check_tells_a_server_from_none(sqlite_service):
    assert is_healthy(sqlite_service.port)
    assert not is_healthy(free_port())


def test_several_workers_speak_tls(tmp_path):
    certificate = make_certificate(tmp_path)
    store = f"sqlite:///{tmp_path}/store.db"
    with Server(tmp_path, store, "--workers=2", certificate=certificate) as server:
        eventually(lambda: server.output().count('"Ready"') == 2, 240)
        assert server.post("/predict", actions=["a"])["action"] == "a"
        assert server.http.head("/healthz").status_code == 200
        assert is_healthy(server.port)
        assert '"error"' not in server.output()


def test_a_bad_certificate_or_key_is_explained(tmp_path, run):
    (tmp_path / "other").mkdir()
    (public, private), (_, other) = map(make_certificate, (tmp_path, tmp_path / "other"))
    lock = f"openssl pkey -aes256 -passout pass:secret -in {private} -out locked.pem"
    subprocess.run(lock.split(), check=True)
    for flags, words in {
        f"--tls-cert {public}": "go together",
        f"--tls-key {private}": "go together",
        f"--tls-cert {public} --tls-key absent.pem": "--tls-key: absent.pem: No such file",
        f"--tls-cert absent.pem --tls-key {private}": "--tls-cert: absent.pem: No such file",
        f"--tls-cert {public} --tls-key {other}": "not the key of that certificate",
        f"--tls-cert {public} --tls-key locked.pem": "is encrypted",
        f"--tls-cert {private} --tls-key {public}": "PEM",
    }.items():
        command = f"serve --store sqlite:///store.db --port {free_port()} {flags}"
        assert words in run(command, status=2).stderr
