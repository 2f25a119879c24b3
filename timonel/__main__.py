"""The `timonel` command."""

import gc
import sys


def main() -> None:
    # Hosts read exit status 2 as "block", and click gives it for wrong usage. Hooks also start faster.
    if sys.argv[1:2] == ["hook"]:
        gc.disable()  # the process is brief, and collecting its imports is time lost
        from timonel.hooks import entry

        status = entry.main(sys.argv[2:])
        gc.freeze()  # or the exit collects them after all
        sys.exit(status)
    from timonel.cli.main import cli

    cli(prog_name="timonel")


if __name__ == "__main__":
    main()
