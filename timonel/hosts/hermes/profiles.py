"""Cloning a Hermes profile copies Timonel's settings but not its plugin, so nothing is enforced there."""

from contextlib import suppress

from timonel.hosts.documents import Document
from timonel.hosts.hermes.home import HermesHome, all_homes
from timonel.hosts.launch import SERVER
from timonel.settings.places import Places
from timonel.util.errors import TimonelError


def unprotected(places: Places) -> list[str]:
    return [home.folder.name for home in all_homes(places)[1:] if _lacks_its_plugin(home)]


def fault(name: str) -> tuple[str, str]:
    """The cause and the remedy."""
    return (
        f"The Hermes profile {name} has Timonel's settings but not its plugin, so nothing is enforced there.",
        f"Run `hermes profile use {name}`, and then `timonel install hermes` or `timonel uninstall hermes`.",
    )


def _lacks_its_plugin(home: HermesHome) -> bool:
    with suppress(TimonelError, OSError):
        return not home.plugin.exists() and SERVER in Document.read(home.config).get(
            "plugins", "enabled", empty=[]
        )
    return False
