"""What is installed from a wheel is all that runs from a clone."""

import os
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from harness.servers import Server
from regretless.native import prebuilt
from tests.docs.pages import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("wheel"))
    (built,) = WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"])
    return built


def test_the_wheel_has_every_file_of_the_packages(wheel):
    sources = {
        path.relative_to(ROOT / folder).as_posix()
        for folder in ("engine", "service")
        for path in (ROOT / folder).glob("regretless*/**/*.*")
        if path.suffix in (".py", ".typed", ".lua", ".html", ".js", ".css", ".svg")
    }
    assert "regretless_service/store/redis/lua/commit.lua" in sources
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert sources == {name for name in names if "/prebuilt_code/" not in name}


def test_the_default_model_starts_from_the_wheel_with_nothing_to_compile(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    cache = tmp_path / "cache"
    environment = {"PYTHONPATH": str(tmp_path / "site"), "REGRETLESS_CACHE_DIR": str(cache)}
    with Server(tmp_path, f"sqlite:///{tmp_path}/store.db", environment=environment) as server:
        event_id = server.post("/predict", features={"a": 1}, actions=["x", "y"])["event_id"]
        assert server.post("/reward", event_id=event_id, reward=1)["model_version"] == 1
        assert server.stats("default")["learned"] == 1
    assert "ompiling" not in server.output()
    assert not list(cache.iterdir())


def test_the_library_says_that_it_compiles(tmp_path):
    script = "from regretless.structures.hashing import mix; mix(1)"
    environment = os.environ | {"REGRETLESS_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"}
    first, second = (
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
        for _ in range(2)
    )
    assert first.stderr.count(b"is compiling") == 1
    assert (second.returncode, second.stderr) == (0, b"")


def test_a_processor_without_the_instructions_is_not_given_the_code():
    if prebuilt.CPU == "generic":
        pytest.skip("every processor of this kind runs it")
    haswell = "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,-avx512f"
    assert prebuilt.runs_on("haswell", haswell)
    assert not prebuilt.runs_on("ivybridge", haswell.replace("+avx2", "-avx2"))
