"""Every host, by name."""

from timonel.hosts.base import Host
from timonel.hosts.claude_code.host import ClaudeCode
from timonel.hosts.hermes.host import Hermes

HOSTS: dict[str, Host] = {host.name: host for host in (Hermes(), ClaudeCode())}
