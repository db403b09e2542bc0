import pytest

from openmemo import Memory
from tests.live import Live


@pytest.fixture(autouse=True)
def laptop(tmp_path, monkeypatch):
    """A home folder of its own, and a project to work in."""
    project = tmp_path / "home" / "shop"
    project.mkdir(parents=True)
    (project / ".openmemo.toml").write_text('project = "shop"\n')
    monkeypatch.chdir(project)
    monkeypatch.setenv("HOME", str(project.parent))
    monkeypatch.setenv("OPENMEMO_HOME", str(project.parent / "openmemo"))
    for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "HERMES_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_PROJECT_DIR", "CODEX_HOME", "COPILOT_HOME", "COPILOT_CLI", "VSCODE_PID"):
        monkeypatch.delenv(name, raising=False)
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    return project


@pytest.fixture
def live(store, owner, monkeypatch):
    """The environment names it, with the key of `owner`."""
    server = Live()
    monkeypatch.setenv("OPENMEMO_URL", server.url)
    monkeypatch.setenv("OPENMEMO_API_KEY", owner.secret)
    yield server
    server.stop()


@pytest.fixture
def memory(live):
    with Memory() as connected:
        yield connected
