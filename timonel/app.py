"""The one place where Timonel's parts are wired together, for every door and for the tests.

Features are imported on first use: each would add 15 ms or more to the start of a process that needs
only some of them, as `timonel hook` does.
"""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from timonel.core import Core
from timonel.learning.recent_work import RecentWork
from timonel.settings.places import Places, without_unset
from timonel.settings.source import SettingsSource
from timonel.store.database import Store
from timonel.util.background import Background
from timonel.util.clock import Clock, local_now
from timonel.vault import embeddings
from timonel.vault.service import Vault

if TYPE_CHECKING:
    from timonel.audit.service import Auditor
    from timonel.backends.registry import Backends
    from timonel.gates.checkpoints import Checkpoints
    from timonel.gates.service import Preflight
    from timonel.judge.rules import RuleJudge
    from timonel.judge.service import ModelJudge
    from timonel.learning.oracle import Oracle
    from timonel.learning.review import Review
    from timonel.lessons.files import LessonFiles
    from timonel.lessons.settling import Settling
    from timonel.models.service import Models
    from timonel.stopgate.gate import StopGate
    from timonel.team.service import Team
    from timonel.turns.hooks import Hooks


class App:
    def __init__(self, core: Core) -> None:
        self.core, self.recent_work = core, RecentWork()
        self._vault: tuple[tuple[Path, str | None], Vault] | None = None

    def vault(self) -> Vault:
        """The vault that the settings name now."""
        core, loaded = self.core, self.core.settings_source.load()
        wanted = (loaded.vault, loaded.settings.lessons.embedding_model)
        if not self._vault or self._vault[0] != wanted:
            if self._vault:
                core.background.spawn(self._vault[1].aclose())
            model = None if core.one_shot else embeddings.chosen_model(wanted[1])
            vault = Vault(
                loaded.vault, core.places.cache, legacy=core.places.legacy_memory, embedding_model=model
            )
            self._vault = wanted, vault
        return self._vault[1]

    @cached_property
    def lessons(self) -> LessonFiles:
        from timonel.lessons.files import LessonFiles

        return LessonFiles(self.core, self.vault)

    @cached_property
    def backends(self) -> Backends:
        from timonel.backends.registry import Backends

        return Backends(self.core, self.vault, lambda: self.auditor)

    @cached_property
    def preflight(self) -> Preflight:
        from timonel.gates.service import Preflight

        return Preflight(self.core, self.backends.get, lambda: self.settling.try_to_settle())

    @cached_property
    def checkpoints(self) -> Checkpoints:
        from timonel.gates.checkpoints import Checkpoints

        return Checkpoints(self.core, self.backends.get, lambda: self.settling.try_to_settle())

    @cached_property
    def settling(self) -> Settling:
        from timonel.lessons.settling import Settling

        return Settling(self.core, self.lessons)

    @cached_property
    def oracle(self) -> Oracle:
        from timonel.learning.oracle import Oracle

        return Oracle(self.core, self.lessons, self.auditor, self.recent_work)

    @cached_property
    def review(self) -> Review:
        from timonel.learning.review import Review

        return Review(self.core, self.lessons)

    @cached_property
    def auditor(self) -> Auditor:
        from timonel.audit.service import Auditor

        return Auditor(self.core, self.lessons, lambda: self.judge, lambda: self.rule_judge)

    @cached_property
    def stop_gate(self) -> StopGate:
        from timonel.stopgate.gate import StopGate

        return StopGate(self.core, self.auditor, lambda: self.judge)

    @cached_property
    def judge(self) -> ModelJudge:
        from timonel.judge.service import ModelJudge

        return ModelJudge(self.core, self.vault)

    @cached_property
    def rule_judge(self) -> RuleJudge:
        from timonel.judge.rules import RuleJudge

        return RuleJudge(self.core, self.auditor, self.models)

    @cached_property
    def models(self) -> Models:
        from timonel.models.service import Models

        return Models(self.core)

    @property
    def is_in_team(self) -> bool:
        """Answers without loading `team`, which takes a tenth of a second."""
        from timonel.team.state import TeamFolder

        return TeamFolder(self.core.places).joined

    @cached_property
    def team(self) -> Team:
        from timonel.team.service import Team

        return Team(self.core, self.vault)

    @cached_property
    def hooks(self) -> Hooks:
        from timonel.turns.hooks import Hooks

        return Hooks(self)

    async def aclose(self) -> None:
        if "backends" in vars(self):
            await self.backends.aclose()
        await self.core.background.aclose()
        if "judge" in vars(self):
            await self.judge.aclose()
        if "models" in vars(self):
            await self.models.aclose()
        if self._vault:
            await self._vault[1].aclose()
        await self.core.store.aclose()


@asynccontextmanager
async def open_app(
    env: Mapping[str, str] | None = None,
    *,
    clock: Clock = local_now,
    folder: Path | None = None,
    one_shot: bool = False,
) -> AsyncIterator[App]:
    env = without_unset(os.environ) if env is None else env
    places = Places.from_environment(env)
    folder = folder or _working_folder(places)
    app = App(
        Core(env, places, clock, SettingsSource(places), Store(places, clock), Background(), folder, one_shot)
    )
    with suppress(OSError):  # the store names the cause when it needs the folder
        places.make_home()
    try:
        yield app
    finally:
        with anyio.CancelScope(shield=True):
            await app.aclose()


def _working_folder(places: Places) -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return places.user_home
