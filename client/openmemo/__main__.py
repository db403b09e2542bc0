"""The `openmemo` command. A hook runs before every tool call, so it starts without the rest."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from openmemo.hooks.running import run_if_plain

        run_if_plain(sys.argv[2:])
    from openmemo import cli

    cli.main(prog_name="openmemo")


if __name__ == "__main__":
    main()
