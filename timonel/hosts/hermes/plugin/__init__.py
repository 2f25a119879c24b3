"""Timonel's Hermes plugin. `timonel install hermes` copies this folder, and replaces any edits to the copy.

It runs in Hermes's environment, whose packages conflict with Timonel's. So it needs only the standard
library, holds no policy, and relays each event to a `timonel serve` child.
"""

import atexit
import json
import os
from pathlib import Path
from typing import Any

LAUNCH_FILE = "launch.json"


def register(ctx: Any) -> None:
    # Imported late, because `timonel hook` shares one small module of this package and must start fast.
    from . import outage
    from .callbacks import Callbacks
    from .lending import Lender
    from .relay import Relay

    launch = json.loads(Path(__file__).with_name(LAUNCH_FILE).read_bytes())
    relay = Relay(launch["command"], {**os.environ, **launch["env"]})
    atexit.register(relay.close)
    if not outage.is_switched_off(relay.env):
        Lender(ctx, launch["bridge"], Path(relay.env["TIMONEL_HOME"])).register()
    Callbacks(relay, ctx).register()
