"""Where the managed database's programs come from."""

from pathlib import Path

import pytest

from openmemo_site.config import Config
from openmemo_site.errors import LaunchError
from openmemo_site.postgres import programs


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out what is inspected of a PostgreSQL, on a machine that has no other."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(programs, "USUAL_PLACES", [f"{tmp_path.relative_to('/')}/postgresql/*/bin"])
    monkeypatch.setattr(programs, "from_conda", lambda major: None)
    monkeypatch.setattr(programs, "embedded", lambda: None)

    def lay_out(major, pgvector="0.8.1", under="postgresql"):
        root = tmp_path / under / str(major)
        (root / "bin").mkdir(parents=True)
        (root / "extension").mkdir()
        (root / "bin/initdb").touch(0o755)
        (root / "bin/pg_config").write_text(f"#!/bin/sh\necho 'PostgreSQL {major}.2'; echo '{root}'\n")
        (root / "bin/pg_config").chmod(0o755)
        if pgvector:
            (root / "extension/vector.control").write_text(f"default_version = '{pgvector}'\n")
        return root / "bin"

    return lay_out


def test_the_newest_installation_that_will_do_is_chosen(install):
    install(14)
    install(15)
    install(16, "0.10.0")
    install(17, "0.7.4")
    install(18, None)
    found = programs.find_programs(Config())
    assert (found.major, found.source) == (16, "installed")


def test_the_setting_comes_first_then_the_recorded_choice_and_then_the_path(install, tmp_path):
    usual, named, recorded, linked = install(18), *(install(major, under="elsewhere") for major in (15, 16, 17))
    assert programs.find_programs(Config()).folder == usual
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/initdb").symlink_to(linked / "initdb")
    asked = [(Config(postgres_bin=str(named)), recorded), (Config(), recorded), (Config(), Path("/gone"))]
    assert [programs.find_programs(*arguments).folder for arguments in asked] == [named, recorded, linked]


def test_one_without_pgvector_does_not_hide_a_later_one_on_the_path(install, monkeypatch):
    bare, whole = install(15, None, "elsewhere"), install(17, under="elsewhere")
    monkeypatch.setenv("PATH", f"{bare}:{whole}")
    assert programs.find_programs(Config()).folder == whole


def test_existing_data_gets_its_own_major_version_or_a_clear_error(install):
    older, _ = install(16), install(18)
    assert programs.find_programs(Config(), major=16).folder == older
    with pytest.raises(LaunchError, match="PostgreSQL 17, which wrote this home's data, was not found"):
        programs.find_programs(Config(), major=17)


def test_a_setting_that_names_an_unfit_installation_is_an_error(install):
    install(16)
    with pytest.raises(LaunchError, match=r"OPENMEMO_POSTGRES_BIN is .* does not hold"):
        programs.find_programs(Config(postgres_bin=str(install(15, None))))
