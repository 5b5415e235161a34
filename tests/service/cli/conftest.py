import pytest
from click.testing import CliRunner

from regretless_service.cli import main


@pytest.fixture
def url(sqlite_service):
    return sqlite_service.url


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REGRETLESS_JOURNAL_DIR", str(tmp_path / "journals"))

    def run(command, *more, status=0, stdin=None):
        result = CliRunner().invoke(main, [*command.split(), *more], stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
