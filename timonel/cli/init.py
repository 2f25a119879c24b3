"""`timonel init`: from nothing to a protected project."""

import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import click

from timonel.app import App
from timonel.audit import past
from timonel.cli.batch_review import ImportBatch
from timonel.cli.common import EXIT_ERROR, confirm, say, with_app
from timonel.cli.import_ import draft_rules, show_result
from timonel.cli.install import install_into, say_home
from timonel.cli.learn import NO_MODEL, Learning
from timonel.cli.replay import run_replay, show_replay
from timonel.hosts.base import Host
from timonel.hosts.installer import installer_of
from timonel.hosts.registry import HOSTS, install_advice
from timonel.learning.importing.service import Importer
from timonel.models import lending
from timonel.rules import packs
from timonel.settings.projects import Project, Projects
from timonel.settings.repository import Offer
from timonel.store.events import PERSON
from timonel.util.errors import TimonelError, describe
from timonel.util.text import count

# These stop what nobody wants. The others are a matter of how a team works.
_RECOMMENDED = ("secrets", "destructive-commands")


@dataclass
class _Setup:
    app: App
    says_yes: bool
    can_ask: bool
    project: Project
    provider: str | None  # of the model, if it was chosen with --model
    protected: list[Host] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)  # for the person, afterwards
    has_failed: bool = False

    def agrees(self, question: str, *, default: bool = True) -> bool:
        if self.can_ask:
            return confirm(question, default=default)
        say(f"{question} {'Yes.' if self.says_yes and default else 'No.' if self.says_yes else ''}".strip())
        return self.says_yes and default

    def fail(self, error: Exception) -> None:
        self.has_failed = True
        say(f"That failed. {describe(error)}")


@click.command()
@click.option(
    "--yes", "-y", is_flag=True, help="Take each default without asking. It approves no imported rule."
)
@click.option(
    "--model",
    "provider",
    type=click.Choice(["host", "command", "judge", "off"], case_sensitive=False),
    help="Lend Timonel that model without asking. --yes alone lends none.",
)
@with_app
async def init(app: App, yes: bool, provider: str | None) -> int:
    """Set Timonel up for your hosts and this project.

    It installs into the hosts on this machine, and offers a model, packs, an import, lessons from past
    conversations and a replay. It is safe to run again, as in each new project. With no terminal and no
    option, it changes nothing.
    """
    project = Projects(app.core.settings, app.core.places).holding(app.core.folder)
    setup = _Setup(app, yes, not yes and sys.stdin.isatty(), project, provider)
    steps: dict[str, Callable[[_Setup], Awaitable[None]]] = {
        "Hosts": _hosts,
        "Your agent's model": _model,
        "Starter rules": _packs,
        "Your instruction files": _import,
        "Your past conversations": _past,
    }
    for number, (title, step) in enumerate(steps.items(), start=1):
        say(f"{chr(10) * (number > 1)}{number}. {title}", bold=True)
        try:
            await step(setup)
        except (TimonelError, OSError) as error:  # the other steps do not depend on it
            setup.fail(error)
    _say_what_is_next(setup)
    return EXIT_ERROR if setup.has_failed else 0


async def _hosts(setup: _Setup) -> None:
    core = setup.app.core
    present = [host for host in HOSTS.values() if installer_of(host, core.places, core.env).is_present()]
    if not present:
        say(f"Found none of these on this machine: {', '.join(host.title for host in HOSTS.values())}.")
    for host in present:
        try:
            _install(setup, host)
        except (TimonelError, OSError) as error:
            setup.fail(error)
            setup.to_do.append(
                f"{host.title} is not protected. Mend that, and run: timonel install {host.name}"
            )
    say_home(core.places)


def _install(setup: _Setup, host: Host) -> None:
    core = setup.app.core
    installer = installer_of(host, core.places, core.env)
    is_installed = installer.is_installed()
    if not installer.install(core.settings).changes:
        say(f"Timonel is already in {host.title}.")
    elif setup.agrees(f"{'Update Timonel in' if is_installed else 'Install Timonel into'} {host.title}?"):
        install_into(host)
        setup.to_do.append(installer.restart)
    elif not is_installed:
        return
    setup.protected.append(host)
    setup.to_do += installer.steps_left(core.folder)


async def _model(setup: _Setup) -> None:
    """Only the person's own yes lends it, and Enter is no."""
    core, provider = setup.app.core, setup.provider
    lenders = [host for host in setup.protected if host.model]
    if not provider and core.settings.model.provider != "off":
        say("It is already on. `timonel model off` turns it off.")
        return
    if not provider and lenders and setup.agrees(lending.question(lenders), default=False):
        provider = "host"
    if provider:
        await lending.set_provider(core, provider, PERSON)
    if provider in (None, "off"):
        say("No model is lent, so Timonel notices fewer corrections. `timonel model on` lends one.")
    else:
        say(await lending.turn_on(core, PERSON))


async def _packs(setup: _Setup) -> None:
    """`--yes` adds none where some are on, since the person has then made a choice."""
    vault = setup.app.core.vault_folder
    added = packs.installed(vault)
    if added:
        say(f"Already on: {', '.join(sorted(added))}. `timonel packs list` shows them all.")
        return
    for pack in packs.available():
        question = f"Add the pack {pack.name} ({pack.summary[0].lower()}{pack.summary[1:]})?"
        if setup.agrees(question, default=pack.name in _RECOMMENDED):
            packs.add(pack.name, vault)


async def _import(setup: _Setup) -> None:
    app, project = setup.app, setup.project
    if not project.folder:
        say("This folder is in no git repository. In a project, run `timonel init` again.")
        return
    importer = Importer(app.core, app.lessons)
    found = await importer.run(dry_run=True)
    files = count(sum(bool(file.new) for file in found.files), "file")
    if not found.new:
        show_result(found)
    elif setup.agrees(f"Import {count(len(found.new), 'rule')} from {files}, for you to review?"):
        show_result(await importer.run())
    setup.has_failed |= not await draft_rules(app, project, setup.agrees)
    batch = await ImportBatch.of(app, project)
    if setup.can_ask:
        await batch.show()
        await batch.ask()
    setup.to_do += await batch.next_steps()
    if any(
        _is_untrusted(app, offer) for offer in app.auditor.policies.repositories.offers_over(project.folder)
    ):
        setup.to_do.append("This repository has rules of its own. To read and accept them: timonel trust")


def _is_untrusted(app: App, offer: Offer) -> bool:
    return len(app.auditor.policies.repositories.trusted_files(offer)) < len(offer.files)


async def _past(setup: _Setup) -> None:
    if not past.find_transcripts(setup.app.core):
        say("There are none yet. Later, `timonel replay` shows what your rules would have stopped.")
        return
    if setup.app.core.settings.model.provider == "off":
        say(NO_MODEL)
    else:
        await _learn(setup)
    if setup.agrees("See what these rules would have stopped in them?"):
        show_replay(await run_replay(setup.app))


async def _learn(setup: _Setup) -> None:
    """It can take many calls and minutes, so `--yes` does not start it."""
    learning = Learning(setup.app, can_ask=setup.can_ask)
    if await learning.prepare() and setup.agrees("Learn from them?", default=setup.can_ask):
        await learning.read()
    setup.to_do += await learning.review()
    setup.has_failed |= learning.has_failed


def _say_what_is_next(setup: _Setup) -> None:
    say("\nNext", bold=True)
    if not (setup.says_yes or setup.can_ask):
        changed = "nothing else was" if setup.provider else "nothing was"
        say(f"There is no terminal to ask at, so {changed} changed. To take the defaults: timonel init --yes")
        return
    if setup.protected:
        prefixes = " or ".join(dict.fromkeys(f"`{host.command_prefix} approve`" for host in setup.protected))
        last = f'Correct your agent as you always do ("no, we use pnpm here"), then type {prefixes}.'
    else:
        last = f"Nothing is enforced until Timonel is in a host. {install_advice()}"
    for line in dict.fromkeys([*setup.to_do, last]):
        say(f"- {line}")
