"""A scripted model for `provider = "command"`. It records each request, and plays canned replies.

model = CommandModel(tmp_path)
home.settings(model.settings())
model.replies({"lessons": []}, "not JSON", Failure("no credit"), Slow(5, {"lessons": []}))
"""

import json
from typing import Any, NamedTuple

# A shell script starts far sooner than Python. `mkdir` gives each call a number of its own.
_SCRIPT = """\
cd "$(dirname "$0")" || exit 9
n=0; until mkdir "call-$n" 2>/dev/null; do n=$((n + 1)); done
cat > "call-$n/part" && mv "call-$n/part" "call-$n/request"
while [ -e paused ]; do sleep 0.02; done
while [ ! -e "reply-$n.sh" ] && [ "$n" -gt 0 ]; do n=$((n - 1)); done
. "./reply-$n.sh"
"""


class Failure(NamedTuple):
    stderr: str = "the model is down"


class Slow(NamedTuple):
    seconds: float
    reply: Any


class CommandModel:
    def __init__(self, folder):
        self.folder = folder / "command-model"
        self.folder.mkdir()
        (self.folder / "model.sh").write_text(_SCRIPT)
        self.command = ["/bin/sh", str(self.folder / "model.sh")]
        self.replies({})

    def settings(self, more=""):
        return f'[model]\nprovider = "command"\ncommand = {json.dumps(self.command)}\n{more}\n'

    def replies(self, *replies):
        """For the next calls, in order. The last one repeats. A string is printed as it is."""
        first = len(list(self.folder.glob("call-*")))
        for old in self.folder.glob("reply-*.sh"):
            if int(old.stem.removeprefix("reply-")) >= first:
                old.unlink()
        for number, step in enumerate(replies, first):
            seconds, reply = step if isinstance(step, Slow) else (0, step)
            fails = isinstance(reply, Failure)
            text = reply.stderr if fails else reply if isinstance(reply, str) else json.dumps(reply)
            (self.folder / f"text-{number}").write_text(text, encoding="utf-8")
            script = f"sleep {seconds}; cat text-{number}" + (" >&2; exit 1" if fails else "")
            (self.folder / f"reply-{number}.sh").write_text(script)

    def pause(self):
        """Calls are recorded, and get no reply until `resume`."""
        (self.folder / "paused").touch()

    def resume(self):
        (self.folder / "paused").unlink()

    @property
    def requests(self):
        """The text that each call got on stdin."""
        paths = sorted(self.folder.glob("call-*/request"), key=lambda path: int(path.parent.name[5:]))
        return [path.read_text(encoding="utf-8") for path in paths]
