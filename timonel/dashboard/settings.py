"""The audit mode and the judge, for me or for the team, and the model that I lend."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.responses import Response

from timonel.dashboard import edits, judge_form
from timonel.dashboard.edits import Form
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.dashboard.scopes import Personal, Shared
from timonel.models import lending
from timonel.settings.layer import Layer
from timonel.settings.schema import JudgeSettings
from timonel.util.errors import TimonelError, describe
from timonel.util.files import write_atomically


class _JudgeChanged(TimonelError):
    def __init__(self, saved: Form) -> None:
        now = ", ".join(filter(None, saved.values())) or "none"
        super().__init__(
            f"Not saved: the judge has changed since you opened this page, and is now: {now}. "
            "To replace it with yours, press “Save the judge”."
        )
        self.saved = saved


async def show(request: PageRequest) -> Response:
    return await _page(request)


async def submit(request: PageRequest) -> Response:
    form = judge_form.typed_form(request.fields)
    typed: dict[str, Any] = {
        "form": judge_form.without_keys(form),
        "mode": request["mode"],
        "base": request["base"],
    }
    try:
        if request["do"] == "test":
            return await _page(
                request, 200, tested=await _test(request, *_typed_judge(request, form)), **typed
            )
        return _saved(request, await _save(request, form))
    except _JudgeChanged as changed:
        typed["base"] += f" {edits.base_of(changed.saved)}"
        return await _page(request, 409, message=Message(str(changed), ok=False), **typed)
    except (TimonelError, OSError) as error:
        where = "tested" if request["do"] == "test" else "message"
        return await _page(request, 400, **{where: Message(describe(error), ok=False)}, **typed)


async def lend_model(request: PageRequest) -> Response:
    app = request.app
    if request["do"] == "test":
        checks = await lending.check(app.core, app.models)
        said = " ".join(f"{each.name[0].upper()}{each.name[1:]}: {each.detail}" for each in checks)
        works = bool(checks) and all(each.ok for each in checks)
        return await _page(request, model_tested=Message(said or "No host is installed to lend one.", works))
    try:
        message = Message(
            await (lending.turn_on if request["do"] == "on" else lending.turn_off)(app.core, PERSON.actor)
        )
    except (TimonelError, OSError) as error:
        message = Message(describe(error), ok=False)
    return request.go("settings", message)


async def _save(request: PageRequest, form: Form) -> str:
    """Either button also saves what was changed beside the other, so that nothing typed is lost."""
    scope, said = _scope(request), []
    changed = edits.edited(form | {"mode": request["mode"]}, request["base"]).keys()
    if request["do"] != "mode" or request["key"] or changed - {"mode"}:
        if edits.edited(saved := judge_form.form_of(scope.audit().get("judge")), request["base"]):
            raise _JudgeChanged(saved)
        judge, key = _typed_judge(request, form)
        await scope.set_judge(judge, key)
        said.append("The judge is saved." if judge else "No judge is set.")
    if request["do"] == "mode" or "mode" in changed:
        await scope.set_mode(request["mode"] or None)
        said.append("The audit mode is saved.")
    return " ".join(said)


def _typed_judge(request: PageRequest, form: Form) -> tuple[Layer | None, str]:
    scope, key = _scope(request), judge_form.typed_key(request.fields)
    return judge_form.judge_of(form, key, scope.audit().get("judge"), scope.is_judge_trusted), key


def _scope(request: PageRequest) -> Personal:
    return Shared(request.app) if request["scope"] == "team" else Personal(request.app)


def _saved(request: PageRequest, what: str) -> Response:
    if request["scope"] == "team":
        return request.go("settings", Message(f"{what} The team gets that at the next sync."), scope="team")
    return request.go("settings", Message(f"{what} That counts from the agent's next step."))


async def _test(request: PageRequest, judge: Layer | None, key: str) -> Message:
    if not judge:
        raise TimonelError("There is no judge to test. Choose a provider.")
    # The judge reads its key from a file, and a test must leave the saved one alone.
    with TemporaryDirectory(dir=request.app.core.places.home, prefix="judge-test-") as folder:
        if key:
            write_atomically(key_file := Path(folder, "key"), key, mode=0o600)
            judge = judge | {"api_key_file": str(key_file)}
        check = await request.app.auditor.test_judge(judge_form.checked(judge))
    return Message(check.detail, check.ok)


async def _page(request: PageRequest, status: int = 200, /, **context: Any) -> Response:
    loaded, scope = request.app.core.settings_source.load(), _scope(request)
    audit = scope.audit()
    form, mode = judge_form.form_of(audit.get("judge")), str(audit.get("mode", "")).lower()
    variable = (audit.get("judge") or {}).get("api_key_env", "")
    usual = {
        "for_team": isinstance(scope, Shared),
        "joined": request.app.team.joined,
        "path": scope.path,
        "saved": audit,
        "mine": loaded.user.get("audit", {}),
        "teams": loaded.team.applied.get("audit", {}),
        "in_force": loaded.settings.audit,
        "waiting": loaded.team.waiting,
        "providers": judge_form.PROVIDERS,
        "defaults": {name: field.default for name, field in JudgeSettings.model_fields.items()},
        "form": form,
        "mode": mode,
        "base": edits.base_of(form | {"mode": mode}),
        "variable": variable if judge_form.is_variable(variable) else "",
        "is_sent": "base" in request.fields,
        "model": loaded.settings.model,
        "model_status": await request.app.models.status(),
        "model_tested": None,
        "tested": None,
        "key_was_dropped": bool(request["key"]),
    }
    return await request.page("settings", status, **usual | context)
