"""Gate 1a on the Markdown vault."""

from timonel.backends.registry import Setup
from timonel.gates.model import GateAnswer, Query
from timonel.gates.states import GateState
from timonel.policy.last_good import LastGoodRules
from timonel.util.text import legible
from timonel.util.translatable import gettext, ngettext

MAX_LESSONS = 12
_NAMED = 3


class VaultLessons:
    def __init__(self, setup: Setup) -> None:
        self._core, self._vault = setup.core, setup.vault
        self._auditor = setup.auditor()

    async def start(self) -> None:
        await self._vault().refresh()

    async def consult(self, query: Query) -> GateAnswer:
        place = query.project, query.folder or self._core.folder
        policy = (
            (await self._auditor.policies_now(place[1], query.project)).of_project
            if query.has_hooks
            else None
        )
        found = await self._vault().recall(
            query.message,
            project=query.project,
            aliases=query.project_aliases,
            repository_notes=self._auditor.policies.repository_lessons(query.folder) if query.folder else (),
            limit=MAX_LESSONS,
            has_rule=policy.enforces if policy else None,
        )
        lessons = await self._auditor.for_model(found.notes, found.snapshot, *place)
        total = found.total - len(found.notes) + len(lessons)
        message = (
            ngettext("{number} relevant lesson.", "{number} relevant lessons.", total)
            if total
            else gettext("No relevant lessons.")
        )
        if found.is_shortlisted and total > MAX_LESSONS:
            message = gettext("At least {number} relevant lessons.", number=total)
        if problems := found.snapshot.problems:
            named = " ".join(f"{problem.path.name}: {problem.cause}" for problem in problems[:_NAMED])
            message += " " + ngettext(
                "{number} note could not be read in full. {causes}",
                "{number} notes could not be read in full. {causes}",
                len(problems),
                causes=named,
            )
        causes = {legible(str(problem.path)) for problem in problems}
        folder = self._vault().folder
        if not found.snapshot.notes and LastGoodRules(self._core, folder).is_vault_away():
            message += " " + gettext("The vault is away, so none can be recalled.")
            causes.add(legible(str(folder)))
        return GateAnswer(
            GateState.WARN if causes else GateState.PASS,
            message,
            frozenset(causes),
            lessons=lessons,
            total=total,
        )

    async def aclose(self) -> None:
        """The vault belongs to the app."""
