"""The judge's two error rates, on real edits that a person corrected and on the edits that mended them.

    python -m benchmarks.judge [CORRECTIONS_FILE] [FOLDER]

The variables TIMONEL_CORRECTIONS and TIMONEL_JUDGE_ANSWERS can give these too. Each pair's edits go through
the hooks, and Timonel's requests are saved in FOLDER as NAME.request. Have a model answer each one, by
itself, in NAME.answer, and run this again.
"""

import asyncio
import hashlib
import json
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, scratch_env, table
from timonel.app import open_app
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.learning import quotes
from timonel.vault.note_text import render_note

_PAIRS = Path(__file__).parent / "data" / "judge-pairs.toml"
_MODEL = """cat > request && name="$0/$(cksum < request | cut -d' ' -f1)" && cp request "$name.request"
cat "$name.answer\""""


def measure(corrections: str | None = None, folder: str | None = None) -> list[Row]:
    corrections = corrections or os.environ.get("TIMONEL_CORRECTIONS")
    folder = folder or os.environ.get("TIMONEL_JUDGE_ANSWERS")
    if not corrections or not folder:
        return [Row("The judge's errors", "not measured: set TIMONEL_CORRECTIONS and TIMONEL_JUDGE_ANSWERS")]
    answers = Path(folder).resolve()
    answers.mkdir(exist_ok=True)
    rows = map(json.loads, Path(corrections).read_text("utf-8").splitlines())
    by_text = {hashlib.sha256(row["text"].encode()).hexdigest()[:12]: row for row in rows}
    pairs = [(pair, by_text[pair["message"]]) for pair in tomllib.loads(_PAIRS.read_text("utf-8"))["pairs"]]
    breaches, fixes = (
        [
            asyncio.run(_is_sent_back(pair["lesson"], row, [row[calls][at] for at in pair[side]], answers))
            for pair, row in pairs
        ]
        for side, calls in (("breach", "calls"), ("fix", "then"))
    )
    assert len(list(answers.glob("*.request"))) >= 2 * len(pairs), "The judge was not asked about each edit."
    if unanswered := [*breaches, *fixes].count(None):
        return [Row("The judge's errors", f"not measured: {unanswered} requests have no usable answer")]
    return [
        Row("Real breaches that the judge passes", f"{breaches.count(False)} of {len(pairs)}"),
        Row("Real fixes that the judge sends back", f"{fixes.count(True)} of {len(pairs)}"),
    ]


async def _is_sent_back(
    lesson: str, row: dict[str, Any], edits: list[dict[str, str]], answers: Path
) -> bool | None:
    """The file holds only the edited pieces, since the data has no more. Returns None with no verdict."""
    with scratch_env() as env:
        home, project = Path(env["TIMONEL_HOME"]), Path(env["HOME"]) / "project"
        command = json.dumps(["sh", "-c", _MODEL, str(answers)])
        settings = f'[lessons]\nembedding_model = ""\n[model]\nprovider = "command"\ncommand = {command}\n'
        (home / "config.toml").write_text(settings)
        (home / "vault").mkdir()
        meta = {"type": "lesson-error", "title": lesson, "rule": {"paths": "*", "action": "judge"}}
        (home / "vault" / "lesson.md").write_text(render_note(meta, ""))
        path = project / edits[0]["path"].lstrip("/~")
        path.parent.mkdir(parents=True)
        before, after = ("\n".join(edit.get(key) or "" for edit in edits) + "\n" for key in ("old", "new"))
        path.write_text(before)
        async with open_app(env, folder=project) as app:
            await app.core.store.write(lambda tx: quotes.keep(tx, "s", "", row.get("asked") or ""))
            call = {"tool": "Write", "args": {"file_path": str(path), "content": after}, "folder": project}
            said = await app.hooks.handle(HookEvent(Moment.BEFORE_TOOL, "claude-code", "s", **call))
            assert said == Decision(), said
            path.write_text(after)
            await app.hooks.handle(HookEvent(Moment.AFTER_TOOL, "claude-code", "s", **call))
            stop = await app.hooks.handle(HookEvent(Moment.STOP, "claude-code", "s", folder=project))
    return None if "judge unavailable" in stop.notice else bool(stop.block)


if __name__ == "__main__":
    print(table(measure(*sys.argv[1:])))
