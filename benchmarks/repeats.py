"""What the briefs of whole conversations hold, and how much of it the model had been sent already."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.harness import Row, scratch_env
from testkit.conversations import NOT_MEASURED, Conversation
from testkit.recall_set import load, write_notes
from timonel.app import open_app
from timonel.hosts.events import HookEvent, Moment
from timonel.util.clock import local_now

NAME = "Lines of the briefs that their conversation had been sent before"


async def repeats_row(conversations: Sequence[Conversation]) -> Row:
    """The lessons about software are there so that some are recalled often."""
    if not conversations:
        return Row(NAME, NOT_MEASURED)
    lines = repeated = 0
    with scratch_env() as env:
        home = Path(env["TIMONEL_HOME"])
        (home / "config.toml").write_text('[lessons]\nembedding_model = ""\n')
        lessons = [*load("lessons")["lessons"], *load("other-fields")["held_out"]]
        write_notes(home / "vault", lessons, with_packs=True)
        async with open_app(env, folder=home.parent, clock=_next_month) as app:
            for number, conversation in enumerate(conversations):
                sent = []
                for prompt in conversation.prompts:
                    event = HookEvent(Moment.TURN_START, "claude-code", f"s{number}", message=prompt)
                    brief = (await app.hooks.handle(event)).context
                    sent += [line for line in brief.splitlines() if line.startswith("- ")]
                lines, repeated = lines + len(sent), repeated + len(sent) - len(set(sent))
    return Row(NAME, f"{100 * repeated / lines:.1f}% ({repeated} of {lines:,})")


def _next_month() -> datetime:
    """By then no lesson is in the digest, whose lines are never repeats and would flatter the figure."""
    return local_now() + timedelta(days=30)
