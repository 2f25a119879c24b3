"""The `timonel` command."""

import gc
import os
import sys


def main() -> None:
    # Hosts read exit status 2 as "block", and click gives it for wrong usage. Hooks also start faster.
    if sys.argv[1:2] == ["hook"]:
        gc.disable()  # the process is brief, and collecting its imports is time lost
        from timonel.hooks import entry

        # The host waits for the exit, and all is written by then. Unloading the modules would only delay it.
        os._exit(entry.main(sys.argv[2:]))
    from timonel.cli.main import cli

    cli(prog_name="timonel")


if __name__ == "__main__":
    main()
