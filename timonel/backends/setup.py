"""What a back end is built from."""

from collections.abc import Callable
from dataclasses import dataclass

from timonel.core import Core
from timonel.settings.gates import GateSettings
from timonel.vault.service import Vault


@dataclass(frozen=True)
class Setup:
    name: str
    settings: GateSettings
    core: Core
    vault: Callable[[], Vault]  # a call, because the settings can move the vault
