"""What is installed from a wheel is all that runs from a clone."""

import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.docs.pages import ROOT


def test_the_wheel_has_every_file_of_the_packages(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    sources = {
        path.relative_to(ROOT / folder).as_posix()
        for folder in ("engine", "service")
        for path in (ROOT / folder).glob("regretless*/**/*.*")
        if path.suffix in (".py", ".typed", ".lua", ".html", ".js", ".css", ".svg")
    }
    assert "regretless_service/store/redis/lua/commit.lua" in sources
    with zipfile.ZipFile(wheel) as archive:
        assert sources == {name for name in archive.namelist() if ".dist-info/" not in name}
