"""A check from the settings, run by Timonel, as the witness of a verdict."""

from dataclasses import dataclass

from timonel.core import Core
from timonel.lessons.notebook import Witness
from timonel.settings.projects import Project
from timonel.util.processes import run_command

_OUTPUT_IN_NOTE = 400


@dataclass(frozen=True)
class Testimony:
    """With neither a witness nor a contradiction, there is no verdict."""

    reason: str
    witness: Witness | None = None
    contradiction: Witness | None = None
    message: str = ""  # the user's, if the quote was found in one
    is_mere_thanks: bool = False

    @property
    def sentence(self) -> str:
        """The user's, if it is the witness."""
        return str(self.witness.details.get("quote", "")) if self.witness else ""


async def run_check(core: Core, name: str, command: str, project: Project, claims_success: bool) -> Testimony:
    if not project.folder:
        return Testimony(f"The check {name} has no folder to run in. Set projects.{project.name}.path.")
    seconds = core.settings.lessons.check_timeout_ms / 1000
    finished = await run_command(command, project.folder, core.env, seconds)
    if finished.exit_code is None:
        return Testimony(f"The check {name} {finished.output.rstrip('.')}, which is no verdict.")
    summary = f"the check {name} exited with {finished.exit_code}"
    details = {"check": name, "exit_code": finished.exit_code, "output": finished.output[-_OUTPUT_IN_NOTE:]}
    witness = Witness("check", summary, details=details)
    if (finished.exit_code == 0) == claims_success:
        return Testimony(f"Witnessed: {summary}.", witness=witness)
    accepted = "Mend it and report again, or report an erro" if claims_success else "Report a sucesso instead"
    reason = f"The verdict is contradicted: {summary}. {accepted}. Its output:\n{finished.output}"
    return Testimony(reason, contradiction=witness)
