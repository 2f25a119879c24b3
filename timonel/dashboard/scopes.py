"""The two settings files that a person can change here: their own, and the team's."""

from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from timonel.app import App
from timonel.dashboard.page_request import PERSON
from timonel.lessons.files import vault_lock
from timonel.settings.edit import edit_settings, edited_text, trust_team_setting
from timonel.settings.layer import Layer, parse_layer, read_settings_text
from timonel.settings.schema import JudgeSettings
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.store.events import Event
from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically

KEY_FILE = "keys/judge.key"


class Personal:
    def __init__(self, app: App) -> None:
        self._app, self._core = app, app.core

    @property
    def path(self) -> Path:
        return self._core.places.settings

    @property
    def is_judge_trusted(self) -> bool:
        return True

    def audit(self) -> Layer:
        """The `[audit]` table as this file has it."""
        return dict(parse_layer(read_settings_text(self.path), self.path).get("audit", {}))

    async def set_mode(self, mode: str | None) -> None:
        async with self._lock():
            edit_settings(self.path, {"audit": {"mode": mode}})
        await self._record(f"audit.mode = {mode or 'unset'}")

    async def set_judge(self, judge: Layer | None, key: str) -> None:
        if judge and key:
            edited_text(self.path, _judge_changes(judge))  # a refused change must not cost the old key
            judge = judge | {"api_key_file": await self._keep_key(key, judge)}
        async with self._lock():
            edit_settings(self.path, _judge_changes(judge))
            self._judge_saved(judge)
        await self._record(f"audit.judge = {judge['model'] if judge else 'unset'}")

    def _lock(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def _keep_key(self, key: str, judge: Layer) -> str:
        path = self._core.places.resolve(KEY_FILE)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        path.chmod(0o600)  # an atomic write keeps the mode of the file that it replaces
        write_atomically(path, f"{key}\n")
        return KEY_FILE

    def _judge_saved(self, judge: Layer | None) -> None:
        if not judge or not judge.get("api_key_file"):
            self._core.places.resolve(KEY_FILE).unlink(missing_ok=True)

    async def _record(self, cause: str) -> None:
        changed = Event(
            "settings_changed", str(self.path), actor=PERSON.actor, cause=f"{cause} ({PERSON.via})"
        )
        await self._core.store.record(changed)


class Shared(Personal):
    @property
    def path(self) -> Path:
        return self._core.vault_folder / TEAM_SETTINGS

    @property
    def is_judge_trusted(self) -> bool:
        loaded = self._core.settings_source.load()
        return not loaded.team_problem and "audit.judge" not in loaded.team.waiting

    def _check_usable(self) -> None:
        if not self._app.team.joined:
            raise TimonelError("You are in no team. Run `timonel team join GIT_URL` first.")
        if problem := self._core.settings_source.load().team_problem:
            raise TimonelError(f"The team's settings are left alone until this is mended. {problem}")

    def _lock(self) -> AbstractAsyncContextManager[None]:
        self._check_usable()
        return vault_lock(self._core.places)

    async def _keep_key(self, key: str, judge: Layer) -> str:
        self._check_usable()
        return await self._app.team.set_judge_key(key, JudgeSettings.model_validate(judge))

    def _judge_saved(self, judge: Layer | None) -> None:
        trust_team_setting(self._core.settings_source.trust, self.path, "audit", "judge")


def _judge_changes(judge: Layer | None) -> Layer:
    """Every key is set or removed, so that nothing unseen is saved, and trusted, along with the rest."""
    return {"audit": {"judge": judge and dict.fromkeys(JudgeSettings.model_fields) | judge}}
