"""The audit mode and the judge, for me or for the team."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.responses import Response

from timonel.dashboard import judge_form
from timonel.dashboard.page_request import Message, Visit
from timonel.dashboard.scopes import Personal, Shared
from timonel.settings.audit import JudgeSettings
from timonel.settings.layer import Layer
from timonel.util.errors import TimonelError, describe
from timonel.util.files import write_atomically


async def show(visit: Visit) -> Response:
    return await _page(visit)


async def submit(visit: Visit) -> Response:
    scope = _scope(visit)
    typed: dict[str, Any] = {} if visit["do"] == "mode" else {"form": judge_form.typed_form(visit.fields)}
    try:
        if not typed:
            await scope.set_mode(visit["mode"] or None)
            return _saved(visit, "The audit mode is saved")
        key = judge_form.typed_key(visit.fields)
        judge = judge_form.judge_of(typed["form"], key, scope.audit().get("judge"), scope.is_judge_trusted)
        if visit["do"] == "test":
            return await _page(visit, 200, tested=await _test(visit, judge, key), **typed)
        await scope.set_judge(judge, key)
        return _saved(visit, "The judge is saved" if judge else "The judge is removed")
    except (TimonelError, OSError) as error:
        where = "tested" if visit["do"] == "test" else "message"
        return await _page(visit, 400, **{where: Message(describe(error), ok=False)}, **typed)


def _scope(visit: Visit) -> Personal:
    return Shared(visit.app) if visit["scope"] == "team" else Personal(visit.app)


def _saved(visit: Visit, what: str) -> Response:
    if visit["scope"] == "team":
        return visit.go("settings", Message(f"{what}. The team gets that at the next sync."), scope="team")
    return visit.go("settings", Message(f"{what}. That counts from the agent's next step."))


async def _test(visit: Visit, judge: Layer | None, key: str) -> Message:
    if not judge:
        raise TimonelError("There is no judge to test. Choose a provider.")
    # The judge reads its key from a file, and a test must leave the saved one alone.
    with TemporaryDirectory(dir=visit.app.core.places.home, prefix="judge-test-") as folder:
        if key:
            write_atomically(key_file := Path(folder, "key"), key, mode=0o600)
            judge = judge | {"api_key_file": str(key_file)}
        check = await visit.app.auditor.test_judge(judge_form.checked(judge))
    return Message(check.detail, check.ok)


async def _page(visit: Visit, status: int = 200, /, **context: Any) -> Response:
    loaded, scope = visit.app.core.settings_source.load(), _scope(visit)
    audit = scope.audit()
    usual = {
        "for_team": isinstance(scope, Shared),
        "joined": visit.app.team.joined,
        "path": scope.path,
        "saved": audit,
        "mine": loaded.user.get("audit", {}),
        "teams": loaded.team.applied.get("audit", {}),
        "in_force": loaded.settings.audit,
        "waiting": loaded.team.waiting,
        "team_problem": loaded.team_problem,
        "providers": judge_form.PROVIDERS,
        "defaults": {name: field.default for name, field in JudgeSettings.model_fields.items()},
        "form": judge_form.form_of(audit.get("judge")),
        "tested": None,
        "key_was_dropped": bool(visit["key"]),
    }
    return await visit.page("settings", status, **usual | context)
