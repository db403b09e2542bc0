import pytest

from openmemo.briefing.tool_calls import describe
from openmemo.rules import globs
from openmemo.shell.script import read_script


def reaches(command, folder, glob="db/migrations/**", **more):
    (folder / "db/migrations").mkdir(parents=True, exist_ok=True)
    (folder / "db/migrations/0001.sql").touch()
    (folder / "link").symlink_to("db/migrations")
    return globs.matches([glob], globs.spellings(describe("Bash", {"command": command} | more, folder, folder)[1]))


@pytest.mark.parametrize(
    "command",
    [
        "cd db && rm migrations/0001.sql",
        "git -C db rm migrations/0001.sql",
        "cd db; cd migrations; ls",
        "(cd db && touch migrations/0002.sql)",
        "cd db && mkdir -p migrations/next",
        "pushd db >/dev/null && echo x > migrations/new.sql",
        "sudo bash -lc 'cd db && rm migrations/0001.sql'",
        'D=db; rm "$D/migrations/0001.sql"',
        "rm db/mig*/0001.sql",
        "rm db/{seeds,migrations}/0002.sql",
        "rm 'db'/migra\\tions/0001.sql",
        "make --directory=db migrations",
        "for x in 1 2; do cd db && rm migrations/$x.sql; done",
        "echo $(cd db && cat migrations/0001.sql)",
        "cd db && rm migrations/0001.sql && (",
        "rm -rf db",
        "sudo rm -rf *",
        "git mv db old",
        "find . -name '*.sql' -delete",
        "rm link/0001.sql",
        "cd link && touch 0002.sql",
        "for f in db/*/*.sql; do rm $f; done",
        "rm db/migr*/[0-9]*.sql",
        "git checkout HEAD~1 -- :/db/migrations",
        "builtin cd db && rm migrations/0001.sql",
        "true && sudo bash <<END\ncd db\nrm migrations/0001.sql\nEND",
        ["bash", "-lc", "cd db && rm migrations/0001.sql"],
        " && ".join(["cd db", *["true"] * 500, "rm migrations/0001.sql"]),
    ],
    ids=lambda command: str(command)[:60],
)
def test_a_command_reaches_the_files_that_a_shell_would(command, laptop):
    assert reaches(command, laptop)


@pytest.mark.parametrize(
    "command",
    [
        "(cd db && ls) && rm migrations/0001.sql",
        "cd db && cd - && rm migrations/0001.sql",
        "ls db",
        "git -C db status && rm migrations/0001.sql",
        "echo 'cd db' && rm migrations/0001.sql",
    ],
)
def test_a_change_of_folder_ends_where_a_shells_does(command, laptop):
    assert not reaches(command, laptop)


def test_a_tools_own_working_folder_counts(laptop):
    assert reaches("rm migrations/0001.sql", laptop, workdir="db")


def test_words_lose_their_quotes_and_a_here_document_is_no_command():
    found = read_script('A=1 git commit -m "it\'s \\"done\\"" 2>log <<\'END\'\nrm -rf /\nEND')
    assert [(command.words, command.redirects) for command in found.commands] == [
        ([], ["log"]),
        (["git", "commit", "-m", 'it\'s "done"'], ()),
    ]


@pytest.mark.parametrize(
    "script",
    [
        "(" * 5000,
        "$(" * 3000 + ")" * 3000,
        "eval " * 3000,
        "cat a/\0\ud800",
        "echo /" + "{a," * 2000,
        "a=x;" + "a=$a$a;" * 99,
        "git" + " -C a" * 999,
    ],
    ids=len,
)
def test_an_absurd_script_does_not_crash_the_hook(script, laptop):
    assert not reaches(script, laptop)
