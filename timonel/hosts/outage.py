"""What happens when Timonel gives no answer. The code is in a plugin that must carry its own copy."""

from timonel.hosts.hermes.plugin.outage import fails_closed, refusal, warning

__all__ = ["fails_closed", "refusal", "warning"]
