"""`timonel init`: from nothing to a first lesson in force, in four questions at most.

They are: which changes to make, whether to lend the model, whether to spend its calls, and which lessons to
approve. A question that has nothing to decide is not asked.
"""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import click

from timonel.app import App
from timonel.audit import past
from timonel.audit.replay import try_briefly
from timonel.cli.batch_review import REPLAY_SECONDS, Batch, ImportBatch, pick, show_lesson
from timonel.cli.common import EXIT_ERROR, confirm, say, with_app
from timonel.cli.import_ import RuleDrafts, show_result
from timonel.cli.install import say_home
from timonel.cli.learn import Learning, how_often
from timonel.hosts.base import Host
from timonel.hosts.installer import Installer, installer_of
from timonel.hosts.registry import HOSTS, install_advice
from timonel.learning.importing.batch import place_of, waiting_imports
from timonel.learning.importing.service import Importer
from timonel.models import lending
from timonel.rules import packs
from timonel.settings.projects import Project, Projects
from timonel.store.events import PERSON
from timonel.util.errors import TimonelError, describe
from timonel.util.text import count, one_line
from timonel.vault.pack_notes import is_from_pack

# These stop what nobody wants. The others are a matter of how a team works.
_RECOMMENDED = ("secrets", "destructive-commands")
_READING_CALLS = 5  # a long history would take an hour, and `timonel learn` reads the rest
_SHOWN_LESSONS = 8  # what fits on a screen


class _Change(NamedTuple):
    text: str
    make: Callable[[], Awaitable[None]]


@dataclass
class _Setup:
    app: App
    says_yes: bool
    can_ask: bool
    project: Project
    provider: str | None  # of the model, if it was chosen with --model
    learning: Learning
    present: list[Installer]  # of the hosts on this machine
    restarts: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)  # for the person, afterwards
    has_failed: bool = False

    @property
    def protected(self) -> list[Host]:
        return [each.host for each in self.present if each.is_installed()]

    def agrees(self, question: str, *, default: bool = True) -> bool:
        if self.can_ask:
            return confirm(question, default=default)
        say(f"{question} {'Yes.' if self.says_yes and default else 'No.' if self.says_yes else ''}".strip())
        return self.says_yes and default

    @contextmanager
    def surviving(self, host: Host | None = None) -> Iterator[None]:
        """Reports a failure and goes on, since the other steps do not depend on this one."""
        try:
            yield
        except (TimonelError, OSError) as error:
            self.has_failed = True
            say(f"That failed. {describe(error)}")
            if host:
                self.to_do.append(
                    f"{host.title} is not protected. Mend that, and run: timonel install {host.name}"
                )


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

    In four questions at most, it installs into the hosts on this machine, adds starter rules, offers to
    borrow your agent's model, and proposes lessons from your instruction files and past conversations. It is
    safe to run again, as in each new project. With no terminal and no option, it changes nothing.
    """
    core, can_ask = app.core, not yes and sys.stdin.isatty()
    project = Projects(core.settings, core.places).holding(core.folder)
    installers = (installer_of(host, core.places, core.env) for host in HOSTS.values())
    present = [each for each in installers if each.is_present()]
    setup = _Setup(app, yes, can_ask, project, provider, Learning(app, can_ask=can_ask), present)
    say_home(core.places)
    is_answered = yes or can_ask
    rest = (_use_model, _review, _say_what_is_in_force) if is_answered else ()
    for step in (_make_changes, _lend_model, *rest):
        with setup.surviving():
            await step(setup)
    if is_answered:
        _say_what_is_next(setup)
    else:
        changed = "nothing else was" if provider else "nothing was"
        say()
        say(f"There is no terminal to ask at, so {changed} changed. To take the defaults: timonel init --yes")
    return EXIT_ERROR if setup.has_failed else 0


async def _make_changes(setup: _Setup) -> None:
    offered = [*_host_changes(setup), *_pack_changes(setup)]
    with setup.surviving():
        offered += await _import_changes(setup)
    if not (changes := dict(enumerate(offered, start=1))):
        return
    say("\nSetting up", bold=True)
    for number, change in changes.items():
        say(f"{number:>4}  {change.text}")
    chosen = [*changes] if setup.says_yes else []
    if setup.can_ask:
        chosen = pick("Go ahead?", changes, default=True)
    for number in chosen:
        with setup.surviving():
            await changes[number].make()


def _host_changes(setup: _Setup) -> Iterator[_Change]:
    if not setup.present:
        say(f"Found none of these on this machine: {', '.join(host.title for host in HOSTS.values())}.")
    for installer in setup.present:
        host = installer.host
        with setup.surviving(host):
            if not installer.install(setup.app.core.settings).changes:
                say(f"Timonel is already in {host.title}.")
                continue
            verb = "Update Timonel in" if installer.is_installed() else "Install Timonel into"
            yield _Change(f"{verb} {host.title}.", partial(_install, setup, installer))


async def _install(setup: _Setup, installer: Installer) -> None:
    """Installs from a new plan, because the host may have written to its files while the question waited."""
    core = setup.app.core
    with setup.surviving(installer.host):
        plan = installer.install(core.settings)
        plan.install(core.places, lambda _: None)
        steps = " ".join(installer.steps_left(core.folder))
        for notice in plan.notices:
            if notice.rpartition(". ")[2] not in steps:  # or the list at the end gives the same remedy
                say(notice)
        say(f"Installed into {installer.host.title}. To undo that: timonel uninstall {installer.host.name}")
        setup.restarts.append(installer.restart)


def _pack_changes(setup: _Setup) -> list[_Change]:
    """Returns the recommended packs to add, or none if the person has already chosen a pack."""
    vault = setup.app.core.vault_folder

    async def add(name: str) -> None:
        packs.add(name, vault)
        setup.to_do.append("To see the starter rules, with those that are off: timonel packs list")

    return [
        _Change(f"Add starter rules against {it.summary[0].lower()}{it.summary[1:]}.", partial(add, it.name))
        for it in packs.available()
        if it.name in _RECOMMENDED and not packs.installed(vault)
    ]


async def _import_changes(setup: _Setup) -> list[_Change]:
    app, folder = setup.app, setup.project.folder
    if not folder:
        setup.to_do.append("This folder is in no git repository. In a project, run `timonel init` again.")
        return []
    repositories = app.auditor.policies.repositories
    if any(len(repositories.trusted_files(it)) < len(it.files) for it in repositories.offers_over(folder)):
        setup.to_do.append("This repository has rules of its own. To read and accept them: timonel trust")
    importer = Importer(app.core, app.lessons)
    found = await importer.run(dry_run=True)
    if not found.new:
        show_result(found)
        return []

    async def run() -> None:
        show_result(await importer.run())

    files = [file.name for file in found.files if file.new]
    source = " and ".join(files) if len(files) < 3 else count(len(files), "file")
    return [_Change(f"Import {count(len(found.new), 'rule')} from {source}, for you to review.", run)]


async def _lend_model(setup: _Setup) -> None:
    """Offers to borrow the agent's model. Only a typed yes or `--model` lends it."""
    core, lenders = setup.app.core, [host for host in setup.protected if host.model]
    if not setup.provider and core.settings.model.provider != "off":
        say("The model is already on. `timonel model off` turns it off.")
        return
    if setup.provider:
        await lending.set_provider(core, setup.provider, PERSON)
        if setup.provider != "off":
            say(await lending.turn_on(core, PERSON))
    elif lenders:
        say()
        if setup.agrees(lending.question(lenders), default=False):
            await lending.set_provider(core, "host", PERSON)
            say("The model is on. `timonel model off` turns it off.")
    if core.settings.model.provider == "off":
        say("No model is lent, so Timonel notices fewer corrections. `timonel model on` lends one.")


async def _use_model(setup: _Setup) -> None:
    """Has the model draft rules and read past conversations. `--yes` skips the reading, which is slow."""
    app, learning = setup.app, setup.learning
    if app.core.settings.model.provider == "off":
        return
    say()
    drafts = await RuleDrafts.of(app, setup.project)
    left_out = {each.host.name for each in setup.present if not each.is_installed()}
    transcripts = past.find_transcripts(app.core)
    has_reading = bool(transcripts) and await learning.prepare(
        transcripts, without_hosts=left_out, max_calls=_READING_CALLS
    )
    will_read = has_reading and setup.can_ask
    work = [drafts.cost] * bool(drafts.plan) + [learning.cost] * will_read
    if not work:
        return
    say("\n".join(work))
    if setup.agrees("Make those calls, and a few more if rules have to be mended?"):
        # A model that fails leaves the set-up whole, so it is a step for later and no error.
        if not await drafts.run():
            setup.to_do.append("To have the missing rules drafted, once your model works: timonel import")
        if will_read:
            await learning.read()


async def _review(setup: _Setup) -> None:
    """Asks about the imported and the learnt lessons in one list, led by the rules that matched most."""
    app, project = setup.app, setup.project
    learnt, said = await setup.learning.waiting()
    imported = waiting_imports(await app.lessons.current(), project.name) if project.folder else []
    waiting = list({it.id: it for it in (*learnt, *imported)}.values())
    if setup.can_ask and waiting:
        tallies = await Batch(app, waiting).tallies()
        matches = {name: tally.matches for name, tally in tallies.items()}
        waiting.sort(
            key=lambda it: (not it.waiting_rules, not it.applies_to(project.name), -matches.get(it.id, 0))
        )
        batch = Batch(app, waiting[:_SHOWN_LESSONS])
        part = f", {len(batch.open)} of {len(waiting)}" * (len(waiting) > _SHOWN_LESSONS)
        say(f"\nProposed lessons{part}", bold=True)
        for number, lesson in batch.open.items():
            origin = how_often(lesson, said[lesson.id]) if lesson.id in said else []
            source = f"From {one_line(place_of(lesson)[0], 200)}." if lesson.imported else ""
            bare = "" if lesson.waiting_rules else "It has no rule, so it can only remind the agent."
            show_lesson(number, lesson, tallies, [*filter(None, [*origin, f"{source} {bare}".strip()])])
        await batch.apply("approve", pick("Approve?", batch.open, default=False))
        setup.has_failed |= batch.has_failed
    if project.folder:
        setup.to_do += await (await ImportBatch.of(app, project)).next_steps()
    setup.to_do += await setup.learning.next_steps()


async def _say_what_is_in_force(setup: _Setup) -> None:
    app, listing = setup.app, await setup.app.auditor.listing()
    if not (enforced := listing.enforced(setup.project.name)):
        return
    own = [lesson for lesson in enforced if not is_from_pack(lesson)]
    heading = "In force" if setup.protected else "Ready, once Timonel is in a host"
    say(f"\n{heading}", bold=True)
    for lesson in own[:_SHOWN_LESSONS]:
        say(f"- {one_line(lesson.title, 100)}")
    if own[_SHOWN_LESSONS:]:
        say(f"- {count(len(own) - _SHOWN_LESSONS, 'more lesson')}")
    if len(enforced) > len(own):
        say(f"- {count(len(enforced) - len(own), 'starter rule')}")
    done = await try_briefly(app.core, listing.library, enforced, REPLAY_SECONDS)
    if examples := done.ranked[0].examples:
        say(
            f"These would have caught {done.caught} of {count(done.calls, 'recent call')}, such as "
            f"`{examples[0]}`. To see them: timonel replay"
        )


def _say_what_is_next(setup: _Setup) -> None:
    first = [" ".join(setup.restarts)] if setup.restarts else []
    for installer in setup.present:
        if installer.is_installed():
            with setup.surviving():
                first += installer.steps_left(setup.app.core.folder)
    if protected := setup.protected:
        prefixes = " or ".join(dict.fromkeys(f"`{host.command_prefix} approve`" for host in protected))
        last = f'Correct your agent as you always do ("no, we use pnpm here"), then type {prefixes}.'
    else:
        last = f"Nothing is enforced until Timonel is in a host. {install_advice()}"
    say("\nNext", bold=True)
    for line in dict.fromkeys([*first, *setup.to_do, last]):
        say(f"- {line}")
