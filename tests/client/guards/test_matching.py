"""Which calls a guard matches. No server."""

import fnmatch
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.guards import judge_in, labelled
from openmemo.guards import patterns
from openmemo.guards.calls import Call
from openmemo.guards.disk import LocalDisk
from openmemo.guards.form import from_line
from openmemo.guards.matching import Site, matches
from openmemo.rulebook import Rule

FORCE, REMOVE = "git push --force|-f", "rm -r|-R|--recursive -f|--force"


def action(line, arguments, tool="Bash", folder="/work/shop"):
    arguments = {"command": arguments} if isinstance(arguments, str) else arguments
    call = Call(tool, arguments, str(folder), str(folder), LocalDisk())
    found = matches([Rule("r", 1, "", "low", guards=[from_line(line)])], call, [Site(str(folder), ())])
    return found[0].action if found else None


@pytest.fixture
def changes(laptop):
    for name in ("gen/api.py", "gen/deep/a.py", "src/app.py", "db/migrations/1.sql", "node_modules/x/uv.lock"):
        (laptop / name).parent.mkdir(parents=True, exist_ok=True)
        (laptop / name).touch()
    (laptop / "link").symlink_to("gen")
    return lambda arguments, tool="Bash", glob="gen/**": bool(action(f"deny path: {glob}", arguments, tool, laptop))


@pytest.mark.parametrize(
    ("pattern", "command", "stopped"),
    [
        ("terraform destroy", "cd infra && terraform -chdir=prod destroy", True),
        ("terraform destroy", "terraform fmt", False),
        ("terraform destroy", 'echo "terraform destroy"', False),
        ("terraform destroy", "terraform plan -out=destroy", False),
        ("terraform apply -f", "terraform apply -refresh", False),
        (FORCE, "sudo git push origin main -f", True),
        (FORCE, "git push -uf origin main", True),
        (FORCE, "git push 2>&1 --force", True),
        (FORCE, "git push --force-with-lease", False),
        (FORCE, 'git commit -m "push -f"', False),
        (FORCE, "git push origin +feature", True),
        ("git push main", "git push origin HEAD:main", True),
        ("git push main", "git push origin maintenance", False),
        ("git push:*", "git push", True),
        ("git push -f !--dry-run|-n", "git push -fn", False),
        ("git push -f !--dry-run|-n", "git push -f", True),
        ("git commit -n", "git commit -uno", False),
        ("kubectl delete namespace|ns", "kubectl delete ns/shop", True),
        ("terraform destroy", "terraform destroy -help", False),
        ("pip install", "pip help install", False),
        ("sudo", "sudo rm --help", True),
        ("git push", "git stash push", False),
        ("git commit -n|--no-verify", 'git commit -m"done" -m --no-verify', False),
        (REMOVE, "bash -c 'rm -fr build'", True),
        (REMOVE, "rm -r build", False),
        (REMOVE, "rm -- -rf", False),
        (REMOVE, 'grep "rm -rf" notes.md', False),
        ("rm -rf", "rm -f -r build", True),
        ("kubectl delete --context *prod*", "kubectl delete pod a --context=eu-prod-1", True),
        ("kubectl delete --context=prod", "kubectl --context prod delete pod a", True),
        ("aws s3 rm", "aws rm s3", False),
        ("psql '*DROP TABLE*'", 'psql -c "DROP TABLE users"', True),
        ("pip install", "python3.12 -m pip install x", True),
        ("pip install", "pip3 install x", True),
        ("pip install", "uv pip install x", False),
        ("prettier", "npx -y prettier@3 .", True),
        ("./scripts/deploy.sh", "bash scripts/deploy.sh", True),
    ],
)
def test_a_pattern_is_a_program_and_its_words(pattern, command, stopped):
    assert action(f"deny command: {pattern}", command) == ("deny" if stopped else None)


@pytest.mark.parametrize(
    "command",
    [
        "ls\n\\terraform destroy",
        "for verb in plan destroy; do terraform $verb; done",
        'TF=terraform; "$TF" destroy',
        'args=(destroy -lock=false); terraform "${args[@]}"',
        "time (terraform destroy)",
        "${TF:-terraform} destroy",
        "$(which terraform) destroy",
        'tf() { terraform "$@"; }; tf destroy',
        "clean() { terraform destroy; }; trap clean EXIT",
        "echo 'terraform destroy' | sudo bash",
        "bash <<'END'\nterraform destroy\nEND",
        "cat <<END\n  $(terraform destroy)\nEND",
        "cat <<END > f; terraform destroy\ntext\nEND",
        "env -u A B=1 timeout -s KILL 5m nice -n 2 terraform destroy",
        "echo destroy | xargs terraform",
        "nix develop -c terraform destroy",
        "bash 2>&1 <<< 'terraform destroy'",
        "find . -name main.tf -execdir terraform destroy \\;",
        "uv --directory x run --with a terraform destroy",
        "ssh -p 22 host 'cd x; terraform destroy'",
        "docker run --rm -v a:b hashicorp/terraform:1.9 destroy",
        "terraform destroy\necho 'not closed",
        ["bash", "-lc", "terraform destroy"],
    ],
    ids=str,
)
def test_a_command_is_found_wherever_a_shell_would_run_it(command):
    assert action("deny command: terraform destroy", {"command": command}) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "ls # terraform destroy",
        "cat > notes <<'END'\n$(terraform destroy)\nEND",
        "git commit -m \"$(cat <<'END'\nterraform destroy isn't run\nEND\n)\"",
        "command -v terraform destroy",
        "unused() { terraform destroy; }",
        "bash -n -c 'terraform destroy'",
        "echo 'not closed",
        "terraform workspace select <name>",
        'terraform fmt - 2>&1 <<< "$code"',
        "terraform show | grep -E id$|head",
        "[ $a \\> b ] && terraform fmt",
        'cat > a <<"END" &\nx\nEND\nterraform fmt',
        "terraform fmt !(a|b)",
    ],
)
def test_text_is_data(command):
    assert action("deny command: terraform destroy", command) is None


@pytest.mark.parametrize(
    "command",
    [
        'terraform destroy "open',
        "if true; then terraform fmt",
        "(" * 500 + "terraform x" + ")" * 500,
        "sh -c 'terraform \"'",
    ],
    ids=len,
)
def test_what_cannot_be_parsed_and_mentions_the_program_is_asked_about(command):
    assert action("deny command: terraform destroy", command) == "ask"
    assert action("warn command: terraform destroy", command) == "warn"


@pytest.mark.parametrize(
    ("arguments", "tool"),
    [
        ({"file_path": "gen/api.py", "content": "x"}, "Write"),
        ({"notebook_path": "link/a.ipynb"}, "NotebookEdit"),
        ({"command": "*** Begin Patch\n*** Delete File: gen/api.py\n*** End Patch"}, "apply_patch"),
        ({"source": "gen", "destination": "old"}, "mcp__files__move_file"),
        ({"command": "create", "path": "gen/b.py"}, "str_replace_editor"),
        ({"file_path": "gen/api.py"}, "search_replace"),
        ({"directory": "gen", 1: "x"}, "delete_directory"),
        ({"cmd": "touch b.py", "workdir": "gen"}, "exec_command"),
        *(
            (command, "Bash")
            for command in [
                "cd gen && apply_patch <<'E'\n*** Begin Patch\n*** Add File: b.py\n*** End Patch\nE",
                "cd src && echo x >> ../gen/api.py",
                "cp src/app.py gen",
                "sed -i.bak -e s/a/b/ g*/api.py",
                "mv gen old",
                "mv gen/{api,old}.py",
                "rm -rf .",
                "rm {src,gen}/api.py",
                'rm "$(git rev-parse --show-toplevel)/gen/api.py"',
                "find . -name api.py -delete",
                'grep -rl x gen | while read -r f; do perl -pi -e s/a/b/ "$f"; done',
                "git -C gen restore api.py",
            ]
        ),
    ],
    ids=str,
)
def test_a_path_guard_sees_a_write(changes, arguments, tool):
    assert changes(arguments, tool)


@pytest.mark.parametrize(
    ("arguments", "tool"),
    [
        ({"file_path": "gen/api.py"}, "Read"),
        ({"command": "view", "path": "gen/api.py"}, "str_replace_editor"),
        ({"file_path": "docs/a.md", "content": "*** Update File: gen/api.py"}, "Write"),
        ({"path": "gen/api.py", "body": "Why?"}, "mcp__github__create_review_comment"),
        *(
            (command, "Bash")
            for command in [
                "cat gen/api.py < gen/deep/a.py > /dev/null 2>&1",
                "cp -r gen /tmp/gen",
                "sed -n 1p gen/api.py",
                "(cd gen) && rm api.py",
                "touch src/gen/a.py $TMPDIR/gen/a.py",
                "find . -name '*.py' -not -path './gen/*' | xargs sed -i s/a/b/",
                "git restore --staged gen/api.py",
                "docker exec web rm gen/api.py",
            ]
        ),
    ],
    ids=str,
)
def test_a_path_guard_lets_a_read_pass(changes, arguments, tool):
    assert not changes(arguments, tool)


def test_removing_a_folder_meets_the_guards_of_what_it_holds(changes):
    assert changes("rm -r db", glob="*.sql")
    assert not changes("rm -r src node_modules", glob="uv.lock")


def test_a_glob_from_the_home_folder_holds_outside_the_repository(changes):
    assert changes("echo x >> $HOME/.ssh/config", glob="~/.ssh/**")
    assert not changes("echo x >> ~/.env", glob=".env")


@pytest.mark.parametrize(
    ("pattern", "tool", "stopped"),
    [
        ("mcp__*__delete_*", "mcp__github__delete_repo", True),
        ("WebFetch", "webfetch", True),
        ("Web", "WebFetch", False),
        ("*", "mcp__openmemo__memory_request_exception", False),
        ("*memory_delete", "mcp__openmemo__memory_delete", True),
    ],
)
def test_a_tool_is_named_with_wildcards(pattern, tool, stopped):
    assert bool(action(f"deny tool: {pattern}", {}, tool)) == stopped


def test_the_development_commands_are_all_judged_right(tmp_path):
    stopped_by = judge_in(tmp_path)
    met = ((case, stopped_by(case["command"])) for case in labelled("development"))
    assert [case for case, ids in met if (case["stopped_by"] not in ids if case["stopped_by"] else ids)] == []


@given(st.text("ab*", max_size=6), st.text("ab", max_size=6))
def test_a_wildcard_is_a_shells(pattern, word):
    assert patterns.fits(pattern, word) == fnmatch.fnmatchcase(word, pattern)


@given(st.lists(st.sampled_from(["sudo {}", "({})", "true && {}", "env A=1 {}", "x=$({} )", "sh", "eval"]), max_size=5))
def test_nesting_hides_no_command_and_quoting_makes_any_data(layers):
    command = "terraform destroy"
    for layer in layers:
        is_simple = command.startswith(("terraform", "sudo", "env", "sh"))
        if layer in ("sh", "eval") or (layer.startswith(("sudo", "env")) and not is_simple):
            command = f"{'eval' if layer == 'eval' else 'sh -c'} {shlex.quote(command)}"
        else:
            command = layer.format(f" {command}")
    assert action("deny command: terraform destroy", command) == "deny"
    assert action("deny command: terraform destroy", f"echo {shlex.quote(command)}") is None


@given(
    st.lists(
        st.sampled_from([*"'\"`$(){}<>|&;\n\\#*", " ", "rm ", "-rf ", "sh -c ", "xargs ", "cp ", "tar ", "<<E", "a"])
    )
)
def test_no_text_makes_the_matcher_fail(parts):
    assert action("deny path: gen/**", "".join(parts)) in (None, "deny")
    assert action(f"deny command: {REMOVE}", "".join(parts)) in (None, "ask", "deny")


@pytest.mark.parametrize(
    ("tool", "arguments", "detail"),
    [
        ("Bash", {"command": "ls", "description": "List"}, "ls"),
        ("mcp__ssh__exec", {"command": "ls", "host": "prod"}, 'ls\n# mcp__ssh__exec {"host": "prod"}'),
        ("Edit", {"file_path": "/shop/a.py", "new_string": "x"}, "Edit a.py"),
        ("delete_file", {"path": "a.py", "repo": "prod"}, 'delete_file a.py {"repo": "prod"}'),
    ],
)
def test_a_call_is_told_by_all_that_says_where_it_acts(tool, arguments, detail):
    assert Call(tool, arguments, "/shop", "/shop", LocalDisk()).detail == detail


@pytest.mark.parametrize(("tool", "name"), [("write_stdin", "chars"), ("write_bash", "input")])
def test_what_is_typed_into_a_running_shell_is_a_command(tool, name):
    assert action("deny command: terraform destroy", {name: "terraform destroy\n"}, tool) == "deny"


def test_a_file_address_is_decoded_and_clearing_bytecode_changes_nothing():
    assert action("deny path: gen/**", {"path": "file:///my%20shop/gen/a.py"}, "Write", "/my shop") == "deny"
    assert action("deny path: gen/**", "rm -rf gen/__pycache__") is None


@pytest.mark.parametrize("pattern", ["`terraform destroy`", '"terraform destroy"', "npm, yarn", "Bash(git push:*)"])
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with pytest.raises(ValueError, match="Write the command bare"):
        patterns.parsed(pattern)
