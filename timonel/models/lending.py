"""Testing the model, turning it on and off, which only a person may do, and saying what that means."""

from collections.abc import Sequence

from timonel.core import Core
from timonel.hosts.base import Host
from timonel.hosts.health import installed_hosts
from timonel.hosts.installer import installer_of
from timonel.hosts.registry import HOSTS
from timonel.models.service import Models
from timonel.settings.edit import edit_settings
from timonel.store.events import Event
from timonel.util.diagnosis import Diagnosis
from timonel.util.errors import TimonelError
from timonel.util.translatable import gettext

LENDERS = [host for host in HOSTS.values() if host.model]


async def turn_on(core: Core, actor: str, host: Host | None = None) -> str:
    """Keeps the provider that is on, or else the person's command. Returns what is now sent, and to whom."""
    model = core.settings.model
    provider = model.provider if model.provider != "off" else "command" if model.command else "host"
    if provider == "host" and host and not host.model:
        raise TimonelError(
            gettext(
                '{host} cannot lend its own model. In {path}, set model.provider to "command" or "judge".',
                host=host.title,
                path=core.places.settings,
            )
        )
    await set_provider(core, provider, actor)
    if provider == "host":
        return gettext(
            "The model is on. Timonel sends what you type and your agent's latest changes, with secrets "
            "masked, to the model of the host that had the conversation. That is billed to your plan, or to "
            "a key in your environment."
        )
    return gettext(
        "The model is on. Timonel sends what you type and your agent's latest changes, with secrets masked, "
        "to {model}.",
        model=model.command[0] if provider == "command" else "[audit.judge]",
    )


async def turn_off(core: Core, actor: str) -> str:
    await set_provider(core, "off", actor)
    return gettext("The model is off. Timonel sends it nothing more.")


async def set_provider(core: Core, provider: str, actor: str) -> None:
    """Also adds or removes what each installed host needs to lend its model."""
    path = core.places.settings
    if provider != core.settings.model.provider:
        core.places.make_home()
        edit_settings(path, {"model": {"provider": provider}})
        await core.store.record(Event("settings_changed", str(path), actor=actor, cause=f"model {provider}"))
    for host in LENDERS:
        if (installer := installer_of(host, core.places, core.env)).is_installed():
            installer.lending(provider == "host").install(core.places, lambda _: None)


async def check(core: Core, models: Models) -> list[Diagnosis]:
    """Sends one sample to the model, or to that of each installed host."""
    if core.settings.model.provider == "off":
        return [Diagnosis("model", True, "It is off. `timonel model on` turns it on.")]
    if core.settings.model.provider != "host":
        return [await models.check("")]
    return [await _check_host(core, models, HOSTS[name]) for name in installed_hosts(core.places, core.env)]


async def _check_host(core: Core, models: Models, host: Host) -> Diagnosis:
    if not host.model:
        remedy = 'For a model there, set model.provider to "command" or "judge".'
        return Diagnosis(f"{host.title} model", True, "It cannot lend its own.", remedy)
    found, installer = await models.check(host.name), installer_of(host, core.places, core.env)
    if found.ok and installer.lacks_lending():
        detail = f"It answers, but each call starts {host.title} again."
        return Diagnosis(found.name, True, detail, installer.reinstall)
    return found


def question(hosts: Sequence[Host]) -> str:
    titles = " or ".join(host.title for host in hosts)
    return (
        "To learn from your corrections, may Timonel send what you type and your agent's latest changes, "
        f"with secrets masked, to the model of the host that had the conversation ({titles}), billed to your "
        "plan or to a key in your environment?"
    )
