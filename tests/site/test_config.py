import pytest

from openmemo_site.config import Config, load_config
from openmemo_site.errors import LaunchError
from openmemo_site.home import Home


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENMEMO_HOME", str(tmp_path))
    return tmp_path / "config.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_takes_either_spelling_and_the_environment_wins(file, monkeypatch, encoding):
    file.write_text('rate_limit = "5/s"\r\nOPENMEMO_WEB_WORKERS = 3\r\npublic_url = "http://a"', encoding=encoding)
    monkeypatch.setenv("OPENMEMO_PUBLIC_URL", "https://memo.example.com")
    config = load_config()
    assert (config.rate, config.web_workers, config.public_host) == ((5, 1), "3", "memo.example.com")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("rate_limt = 'off'", "rate_limt"),
        ("rate_limit = 'lots'", "OPENMEMO_RATE_LIMIT"),
        ("public_url = 'memo.example.com'", "OPENMEMO_PUBLIC_URL"),
        ("multilingual = 'pt'", "OPENMEMO_MULTILINGUAL"),
        ("web_workers = true", "web_workers"),
        ("what is this", "line 1"),
    ],
)
def test_a_mistake_is_named(file, text, named):
    file.write_text(text)
    with pytest.raises(LaunchError, match=named):
        _ = load_config().rate


def test_the_rate_limit_can_be_off():
    assert Config(rate_limit="off").rate is None


def test_a_secret_is_made_once(file):
    home = Home.open()
    assert home.secret("a") == home.secret("a") != home.secret("b")


def test_a_secret_is_kept_private(file):
    home = Home.open()
    home.secret("a")
    assert (home.path / "secrets" / "a").stat().st_mode & 0o077 == 0


def test_one_setting_gives_every_multilingual_model_that_is_not_named():
    english, other = Config().models, Config(multilingual="on", embedding_model="mine").models
    assert {role for role in other if other[role] != english[role]} == {
        "embedder",
        "judge",
        "changes",
        "judge_embedder",
    }
    assert other["embedder"] == "mine"
