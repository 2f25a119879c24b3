"""What is on, and what is wrong."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict

import click

from timonel.app import App
from timonel.backends.health import check_backends
from timonel.cli import checkup
from timonel.cli.common import EXIT_ERROR, json_option, print_json, say, with_app
from timonel.hosts.health import about_plugins, check_hosts, installed_hosts, outdated_hosts
from timonel.hosts.installer import installer_of
from timonel.hosts.registry import HOSTS, install_advice
from timonel.learning.importing.service import Importer
from timonel.models import lending
from timonel.turns.status import gather_status, status_lines
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError, describe
from timonel.util.scrub import scrub
from timonel.util.text import count


@click.command()
@json_option
@with_app
async def status(app: App, as_json: bool) -> None:
    """Show what is on, and what happened today."""
    hosts = installed_hosts(app.core.places, app.core.env)
    not_imported = await _not_imported(app)
    facts = await gather_status(app) | {"hosts": hosts, "not_imported": not_imported}
    if as_json:
        print_json(facts)
        return
    headline, *lines = status_lines(facts, is_in_host=bool(hosts))
    if not hosts:
        is_on = not (facts["disabled"] or facts["paused_until"])
        opening = f"Timonel {facts['version']} is in no host." if is_on else headline
        headline = f"{opening} Nothing is enforced until you install it into a host."
    say(headline, bold=True)
    say(f"Hosts:   {', '.join(hosts) or f'none. {install_advice()}'}")
    for line in about_plugins(app.core.places, app.core.env):
        say(f"         {line}")
    for name in outdated_hosts(app.core.places, app.core.env):
        remedy = installer_of(HOSTS[name], app.core.places, app.core.env).reinstall
        say(f"         The install in {name} is out of date. {remedy}")
    say("\n".join([f"Home:    {facts['home']}", *lines]))
    if not_imported:
        rules = count(not_imported, "rule")
        say(f"Import:  {rules} in your instruction files, not yet imported. Run `timonel import`.")


async def _not_imported(app: App) -> int:
    with suppress(TimonelError, OSError):  # `timonel import` gives the cause
        return len((await Importer(app.core, app.lessons).run(dry_run=True)).new)
    return 0


@click.command()
@json_option
@with_app
async def doctor(app: App, as_json: bool) -> int:
    """Find what is wrong, and say how to mend it.

    It starts the server as each installed host would, and tries each back end.
    """
    checks = await _examine("settings", lambda: checkup.check_settings(app))
    usable = app.core.settings_source.last_loaded is not None
    checks += await _examine("database", lambda: checkup.check_store(app))
    if usable:
        checks += await _examine("vault", lambda: checkup.check_vault(app))
        checks += await _examine("semantic recall", lambda: checkup.check_semantic_model(app))
        checks += await _examine("repository", lambda: checkup.check_repositories(app))
        checks += await _examine("back ends", lambda: check_backends(app.backends, app.core))
        checks += await _examine("judge", lambda: checkup.check_judge(app))
        checks += await _examine("model", lambda: lending.check(app.core, app.models))
        checks += await _examine("team", app.team.check)
    checks += await _examine("hosts", lambda: check_hosts(app.core))
    healthy = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            label, colour = _label(check)
            click.secho(f"{label:5}", fg=colour, bold=True, nl=False)
            say(f"{check.name}: {check.detail}" + (f"\n     → {check.remedy}" if check.remedy else ""))
    return 0 if healthy else EXIT_ERROR


def _label(check: Diagnosis) -> tuple[str, str]:
    """Returns the check's label and its colour. One that passes but has a remedy is a warning."""
    if not check.ok:
        return "FAIL", "red"
    return ("WARN", "yellow") if check.remedy else ("ok", "green")


async def _examine(name: str, examine: Callable[[], Awaitable[list[Diagnosis]]]) -> list[Diagnosis]:
    """Runs one part's checks. An error becomes a failed check, so that the other parts are still checked."""
    try:
        return await examine()
    except Exception as error:
        return [Diagnosis(name, False, scrub(describe(error)))]
