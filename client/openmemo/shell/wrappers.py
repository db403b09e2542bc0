"""Programs that run other programs."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

from openmemo.shell.options import GIT_VALUED, Arguments, parse, program_of
from openmemo.shell.output import EXECUTING, found_by

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
UNKNOWN_ITEM, MOST_ITEMS = "$ITEM", 30
# Each wrapper, and how many operands of its own come before the command.
WRAPPERS = dict.fromkeys(
    """sudo, doas, env, nice, ionice, nohup, time, command, builtin, exec, coproc, stdbuf, setsid, chronic, unbuffer,
    caffeinate, strace, busybox, xcrun, xvfb-run, cross-env, dotenv, dotenv run, dotenvx run, op run, doppler run,
    asdf exec, pyenv exec, rbenv exec, devbox run, corepack, bundle exec, uv run, uv tool run, uvx, pipx run,
    poetry run, pipenv run, pdm run, hatch run, rye run, pixi run, conda run, mamba run, micromamba run, npx, pnpx,
    bunx, npm exec, npm x, pnpm, pnpm exec, pnpm dlx, yarn, yarn run, yarn exec, yarn dlx, bun x, bun run, node,
    source, ., git bisect run""".replace("\n    ", " ").split(", "),
    0,
) | dict.fromkeys(["timeout", "gtimeout", "flock", "taskset", "direnv exec", "nvm exec", "yarn workspace"], 1)
AFTER_DASHES = ("mise exec", "mise x", "aws-vault exec", "kubectl exec", "kubectl run", "oc exec")
CONTAINERS = {
    f"{engine} {verb}"
    for engine in ("docker", "podman", "docker compose", "podman compose", "docker-compose", "docker container")
    for verb in ("run", "exec")
}
JOINING = ("eval", "watch", "ssh", "git submodule foreach")  # They hand their operands to a shell as one line.
SCRIPT_OPTIONS = {"su": "-c --command", "flock": "-c --command", "npx": "-c --call", "nix-shell": "--run --command"}
SCRIPT_OPTIONS |= {"env": "-S --split-string", "script": "-c --command", "git rebase": "-x --exec"}
NAMES = {*WRAPPERS, *AFTER_DASHES, *CONTAINERS, *JOINING, *SCRIPT_OPTIONS}
BEGINNINGS = {" ".join(name.split()[:length]) for name in NAMES for length in (1, 2, 3)}
OWN_COMMANDS = ("install", "rm", "patch", "unlink", "ln", "env")  # Of pnpm and yarn, which run any other as a program.
FOLDER_OPTIONS = "-C --chdir --directory --dir --cwd"

UV = """-p -w -i -f --python --with --with-editable --with-requirements --from --package --project --directory --extra
    --group --only-group --no-group --env-file --index --index-url --config-file --cache-dir --color"""
DOCKER = """-e -u -w -v -p -f -l -h -m -H --env --env-file --user --workdir --volume --publish --name --network --net
    --mount --entrypoint --platform --file --project-name --profile --context --label --memory --cpus --gpus --pull"""
VALUED = {
    "sudo": "-u -g -h -p -D -R -T -U -r -t --user --group --chdir --prompt",
    "doas": "-u",
    "env": "-u -C -S --unset --chdir --split-string",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "time": "-f -o --format --output",
    "exec": "-a",
    "stdbuf": "-i -o -e",
    "caffeinate": "-t -w",
    "strace": "-o -e -p -s",
    "xvfb-run": "-n -s",
    "flock": "-w -E --timeout",
    "watch": "-n --interval",
    "ssh": "-i -p -l -o -F -J -L -R -D -E -S",
    "git": GIT_VALUED,
    "op": "--env-file --account",
    "doppler": "-p -c --project --config",
    "pipx": "--spec --python",
    "poetry": "-C -P --directory --project",
    "pixi": "-e --environment",
    "pnpm": "-C -F --dir --filter --package",
    "yarn": "-p --cwd --package",
    "node": "-r -e -p --require --import --eval --print",
    **dict.fromkeys(["timeout", "gtimeout"], "-s -k --signal --kill-after"),
    **dict.fromkeys(["dotenv", "dotenvx"], "-e -f -v --file"),
    **dict.fromkeys(["uv", "uvx"], UV),
    **dict.fromkeys(["conda", "mamba", "micromamba"], "-n -p --name --prefix --cwd"),
    **dict.fromkeys(["npx", "npm", "pnpx", "bunx", "bun"], "-p -c -w --package --call --workspace --prefix --cwd"),
    **dict.fromkeys(["docker", "podman", "docker-compose"], DOCKER),
    **dict.fromkeys(["kubectl", "oc"], "-n --namespace --context --kubeconfig"),
}


class Inner(NamedTuple):
    """A command, or else a script with its arguments from `$0` on."""

    words: Sequence[str]
    script: str = ""
    folder: str = "."
    remote: bool = False  # It runs in a container or on another machine, among other files.


def run_by(words: Sequence[str], given: str | None) -> Iterator[Inner]:
    """Yield what a command runs, when it is `given` that input."""
    program, rest = program_of(words[0]), words[1:]
    if program in SHELLS:
        yield _run_by_shell(rest, given)
    elif program in ("python", "py"):
        own = parse(["--" if word == "-m" else word for word in rest], "-c -W -X", in_order=True)
        yield Inner([] if own.has("-c") else own.operands)
    elif program in ("xargs", "parallel"):
        yield from _run_by_xargs(rest, given)
    elif program == "find":
        yield from _run_by_find(rest)
    elif program == "nix":
        yield Inner(list(dropwhile(lambda word: word not in ("-c", "--command"), rest))[1:])
    elif program == "trap":
        yield Inner([], "".join(rest[:1]))
    elif program in BEGINNINGS:
        yield from _run_by_wrapper(program, rest, given)


def _run_by_shell(arguments: Sequence[str], given: str | None) -> Inner:
    own = parse(arguments, "-o -O --rcfile", in_order=True)
    if own.has("-n"):  # It only checks the syntax.
        return Inner([])
    if own.has("-c"):
        return Inner(own.operands[1:], "".join(own.operands[:1]))
    return Inner(["sh", *own.operands], given or "") if own.has("-s") or not own.operands else Inner(own.operands)


def _run_by_xargs(arguments: Sequence[str], given: str | None) -> Iterator[Inner]:
    if ":::" in arguments:
        arguments, given = arguments[: (place := arguments.index(":::"))], "\n".join(arguments[place + 1 :])
    own = parse(arguments, "-I -n -P -L -d -a -s -E -j --max-args --max-procs --delimiter --jobs", in_order=True)
    mark = own.value("-I --replace") or ("{}" if "{}" in " ".join(own.operands) else "")
    if mark:
        yield from _for_each(own.operands, mark, (given or UNKNOWN_ITEM).splitlines())
    elif own.operands:
        yield Inner([*own.operands, *(given or UNKNOWN_ITEM).split()])


def _run_by_find(arguments: Sequence[str]) -> Iterator[Inner]:
    command: list[str] | None = None
    for word in [*arguments, ";"]:
        if command is None:
            command = [] if word in EXECUTING else None
        elif word in (";", "+"):
            yield from _for_each(command, "{}", found_by(arguments))
            command = None
        else:
            command.append(word)


def _for_each(command: Sequence[str], mark: str, items: Sequence[str]) -> Iterator[Inner]:
    return (Inner([word.replace(mark, item) for word in command]) for item in items[:MOST_ITEMS])


def _run_by_wrapper(program: str, arguments: Sequence[str], given: str | None) -> Iterator[Inner]:
    name, valued = program, VALUED.get(program, "")
    own = parse(arguments, valued, in_order=True)
    while own.operands and f"{name} {own.operands[0]}" in BEGINNINGS:
        name, more = f"{name} {own.operands[0]}", parse(own.operands[1:], valued, in_order=True)
        own = Arguments(own.options | more.options, more.operands)
    operands, folder = own.operands, own.value(FOLDER_OPTIONS) or "."
    if script := _value_after(arguments, SCRIPT_OPTIONS.get(name, "").split()):
        yield Inner([], script, folder)
    elif name in JOINING:
        script = " ".join(parse(operands[name == "ssh" :], valued, in_order=True).operands)
        yield Inner([], script or given or "", remote=name == "ssh")
    elif name in AFTER_DASHES and "--" in arguments:
        yield Inner(arguments[arguments.index("--") + 1 :], remote=program in ("kubectl", "oc"))
    elif name in CONTAINERS and operands:
        yield Inner(operands[1:], remote=True)
        if name.endswith("run"):  # An image is often named for the program that it starts.
            yield Inner([own.value("--entrypoint") or operands[0].partition(":")[0], *operands[1:]], remote=True)
    elif name in WRAPPERS and not _runs_nothing(name, own):
        command = dropwhile(lambda word: word == "--" or "=" in word.partition("/")[0], operands[WRAPPERS[name] :])
        yield Inner(list(command), folder=folder)


def _runs_nothing(name: str, own: Arguments) -> bool:
    if name in ("pnpm", "yarn"):
        return "".join(own.operands[:1]) in OWN_COMMANDS
    return own.has({"command": "-v -V", "sudo": "-l --list", "node": "-e -p -c --eval --print --check"}.get(name, ""))


def _value_after(words: Sequence[str], options: Sequence[str]) -> str:
    return next((value for option, value in pairwise(words) if option in options), "")
