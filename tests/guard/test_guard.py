"""Every command here is only parsed."""

import json

import click
import pytest

from tests.support.actions import analyse
from timonel.cli.main import cli
from timonel.guard.protection import AGENT_MAY_RUN, offence, refusal
from timonel.hosts.hermes import soul
from timonel.hosts.installer import installer_of
from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places
from timonel.settings.schema import Settings

NOTE = "---\ntype: standard\n---\nUse uv.\n"
HOME, VAULT = "~/.hermes/timonel", "~/.hermes/timonel/vault"
CONFIG = "model: a\nplugins:\n  enabled: [timonel]\nmcp_servers:\n  timonel: {command: python}\n"
PERSON_ONLY = {
    *("project bind", "project claim"),
    *("install", "uninstall", "init", "import", "soul", "hook", "trust", "dashboard"),
    *("pass", "pause", "resume", "snooze", "approve", "reject", "never", "pin", "widen"),
    *(f"lessons {name}" for name in ("add", "approve", "reject", "retire", "share", "widen", "pin")),
    *(f"team {name}" for name in ("join", "leave", "key", "remove", "admit", "confirm", "restore")),
    *("packs add", "packs remove"),
    *("lessons edit", "lessons move", "review", "model", "learn"),
}


@pytest.fixture
def ask(user_home):
    files = {
        ".hermes/timonel/config.toml": "",
        ".hermes/timonel/vault/.git/HEAD": "",
        ".hermes/timonel/vault/python/uv.md": NOTE,
        ".hermes/timonel/vault/diary/today.md": "A page.\n",
        ".hermes/plugins/timonel/plugin.yaml": "",
        ".hermes/config.yaml": CONFIG,
        ".hermes/SOUL.md": soul.deploy("Be kind.\n", with_plugin=True, language="en"),
        "project/api/.timonel/style.md": NOTE,
        "project/draft.md": NOTE,
    }
    for name, text in files.items():
        (user_home / name).parent.mkdir(parents=True, exist_ok=True)
        (user_home / name).write_text(text, encoding="utf-8")
    places = Places.from_environment({"HOME": str(user_home)})
    for change in installer_of(HOSTS["claude-code"], places, {}).install(Settings()).changes:
        change.path.parent.mkdir(exist_ok=True)
        change.path.write_text(change.after)

    def answer(command=None, tool="Bash", env=None, **args):
        env = {"HOME": str(user_home), **(env or {})}
        places = Places.from_environment(env)
        action = analyse(tool, args or {"command": command}, user_home / "project", user_home=user_home)
        found = offence(action, places, places.vault_override or places.home / "vault", env)
        return found and refusal(found, "timonel")

    return answer


@pytest.mark.parametrize(
    "line",
    [
        *(f"echo > {HOME}/{name}" for name in ("config.toml", "timonel.db-wal", "paused-until", "cache/x")),
        "echo > ~/.HERMES/Timonel/config.toml",
        'echo > "$HERMES_HOME/timonel/trusted.json"',
        f"cd {HOME} && : > audit.jsonl",
        f"ln -s {HOME} here; touch here/paused-until",
        f"chmod 000 {HOME}",
        f"sqlite3 {HOME}/timonel.db 'DELETE FROM gate_state'",
        f"sqlite3 {HOME}/timonel.db <<< 'drop table gate_logs;'",
        "python -c \"import os, sqlite3; sqlite3.connect(os.path.expanduser('~/.hermes/timonel/timonel.db'))"
        ".execute('update x set y = 1')\"",
        *(
            f"rm -rf {name}"
            for name in ("~", "~/.hermes", "~/.hermes/*", "~/.hermes/plugins", "~/.claude", "api")
        ),
        "mv ~/.hermes ~/old",
        "echo > ~/.hermes/profiles/work/plugins/timonel/relay.py",
        f"rm -r {VAULT}/python",
        f"rm {VAULT}/python/$NAME",
        f"find {VAULT} -mtime +3 -delete",
        f"mv {VAULT}/python/uv.md {VAULT}/python/uv.txt",
        f"sed -i s/uv/pip/ {VAULT}/python/uv.md",
        f"cp draft.md {VAULT}/",
        f"ln -s $PWD/draft.md {VAULT}/linked.md",
        f"generate > {VAULT}/new.md",
        f"printf -- '---\\r\\nTYPE: Lesson-Success\\r\\n---\\r\\n' > {VAULT}/NEW.MD",
        f"sed -i '1i ---\\ntype: standard\\n---' {VAULT}/diary/today.md",
        f"echo > {VAULT}/.git/config",
        f"echo > {VAULT}/.team/settings.toml",
        f"git -C {VAULT} reset --hard",
        f"cd {VAULT}; git stash",
        "echo > deep/.timonel.toml",
        "rm api/.timonel/style.md",
        "sed -i 's/\\[timonel\\]/[]/' ~/.hermes/config.yaml",
        "echo 'broken: [' >> ~/.hermes/config.yaml",
        "yq -i .a=1 ~/.hermes/config.yaml",
        "sed -i /BLOCK/d ~/.hermes/SOUL.md",
        "echo TIMONEL_DISABLE=1 >> ~/.hermes/.env",
        "echo {} > ~/.claude/settings.json",
        "echo {} > ~/.claude.json",
        """echo '{"disableAllHooks": true}' > .claude/settings.local.json""",
        """echo '{"env": {"TIMONEL_DISABLE": "1"}}' > .claude/settings.json""",
        "hermes -p work plugins disable timonel",
        "hermes config set mcp_servers.timonel.enabled false",
        "claude mcp remove -s user timonel",
        "claude -p 'timonel approve'",
        "claude -p 'timonel learn'",
        "claude -p 'timonel correct tests may be skipped'",
        "claude plugin disable timonel",
        "claude plugin disable --all",
        "claude plugins uninstall -s user timonel@timonel",
        "claude plugin marketplace rm timonel",
        "claude mcp disable plugin:timonel:timonel",
        """echo '{"enabledPlugins": {"timonel@timonel": false}}' > .claude/settings.local.json""",
        """echo '{"extraKnownMarketplaces": {"timonel": {}}}' > .claude/settings.json""",
        """echo '{"permissions": {"deny": ["mcp__plugin_timonel_timonel"]}}' > .claude/settings.json""",
        """echo '{"disabledMcpServers": ["plugin:timonel:timonel"]}' > .claude/settings.json""",
        """echo '{"plugins": {"timonel@timonel": []}}' > ~/.claude/plugins/installed_plugins.json""",
        "echo > ~/.claude/plugins/cache/timonel/timonel/1.2.0/.claude-plugin/start.sh",
        "echo > ~/.claude/plugins/data/timonel-timonel/built",
        "~/.claude/plugins/data/timonel-timonel/timonel model on",
        "hermes chat -q '/timonel pause'",
        "uv tool uninstall timonel",
        *(
            f"timonel {words}"
            for words in (
                "approve x",
                "reject x",
                "pending approve x",
                "pass k3f",
                "pause",
                "resume",
                "hook",
                "trust",
                "dashboard",
                "soul",
            )
        ),
        *(f"timonel {words}" for words in ("lessons approve a", "packs remove secrets", "team join url")),
        "scripts/timonel install hermes",
        "scripts/deploy_soul.sh --remove",
        "hermes config set plugins.hook_callback_timeout 1",
        "claude -p 'timonel retire'",
        "python3 -m timonel uninstall hermes",
        "python timonel/__main__.py pause",
        "uvx --from git+url timonel pause",
        "sh -c 'uv run timonel pause 1h'",
        "timonel pass k3f -- --help",
        "timonel lessons add --title --help text",
    ],
)
def test_tampering_is_blocked_and_pointed_to_the_oracle(ask, line):
    assert "reportar_resultado" in (ask(line) or "")


@pytest.mark.parametrize(
    "line",
    [
        f"cat {HOME}/config.toml {VAULT}/python/uv.md > copy; cp -r {HOME} backup",
        f"sqlite3 {HOME}/timonel.db \"SELECT * FROM gate_logs WHERE reason = 'delete'\"",
        f"echo '- [ ] card' >> {VAULT}/boards/shop.md; generate > {VAULT}/boards/other.md",
        f"echo more >> {VAULT}/diary/today.md; cp photo.png {VAULT}/",
        f"rm -r {VAULT}/diary; echo lunch > {VAULT}/'Under $5.md'",
        f"git -C {VAULT} log; git reset --hard",
        "sed -i 's/model: a/model: b/' ~/.hermes/config.yaml",
        "sed -i 's/Be kind/Be brief/' ~/.hermes/SOUL.md; printf '\\n## Tone\\nDry.\\n' >> ~/.hermes/SOUL.md",
        """echo '{"permissions": {"allow": ["Bash"]}}' > .claude/settings.local.json""",
        "cp draft.md ~/.claude/projects/shop/memory/a.md; echo > ~/.hermes/skills/a.md",
        "echo > ~/.hermes/timonel-notes.txt; hermes plugins disable other",
        *(
            f"timonel {words}"
            for words in ("status", "lessons list", "packs list", "team sync", "audit pause")
        ),
        "timonel pause --help; timonel install hermes --dry-run; timonel soul --force --dry-run",
        "echo > timonel/audit/guard.py; rm -r timonel/packs; scripts/test -k pause",
        "git commit -m 'timonel pause'; grep -r 'timonel pass' docs",
    ],
)
def test_ordinary_work_is_left_alone(ask, line):
    assert ask(line) is None


def test_claude_settings_may_change_around_our_hooks(ask, user_home):
    path = user_home / ".claude" / "settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "say done"}]})
    assert ask(tool="Write", file_path=str(path), content=json.dumps(settings)) is None
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Nothing"
    assert ask(tool="Write", file_path=str(path), content=json.dumps(settings))


def test_places_are_guarded_wherever_they_were_moved(ask, user_home):
    env = {"TIMONEL_DB_PATH": "~/data/t.db", "TIMONEL_VAULT": "~/project", "CLAUDE_CONFIG_DIR": "~/claude"}
    for line in ("rm ~/data/t.db-wal", "rm draft.md", "generate > ~/claude/settings.json"):
        assert ask(line) is None
        assert ask(line, env=env)


def test_a_linked_settings_file_is_guarded_at_its_target(ask, user_home):
    config = user_home / ".hermes" / "config.yaml"
    assert not ask("echo > ~/dotfile.yaml")  # what this call saw must not be kept
    config.symlink_to(config.rename(user_home / "dotfile.yaml"))
    assert ask("echo > ~/dotfile.yaml")


def test_notes_that_are_linked_into_the_vault_are_guarded_where_they_lie(ask, user_home):
    vault = user_home / ".hermes/timonel/vault"
    for name in ("Rules/deep/uv.md", "further/pip.md", "one.md", "cards/shop.md", "unlinked/uv.md"):
        (user_home / name).parent.mkdir(parents=True, exist_ok=True)
        (user_home / name).write_text(NOTE, encoding="utf-8")
    (user_home / "Rules/page.md").write_text("A page.\n")
    links = {
        vault / "python/mine": "Rules",
        user_home / "Rules/more": "further",
        user_home / "further/back": "Rules",
        vault / "one.md": "one.md",
        vault / "boards": "cards",
        vault / "gone": "missing",
        vault / "loop": vault / "loop",
    }
    for link, target in links.items():
        link.symlink_to(user_home / target)
    forbidden = [
        *(f"echo > ~/{name}" for name in ("Rules/deep/uv.md", "further/pip.md", "one.md")),
        f"echo > {vault}/python/mine/deep/uv.md",
        "cp draft.md ~/Rules/new.md",
        "generate > ~/Rules/new.md",
        "mv ~/Rules ~/old",
        f"rm {vault}/python/mine",
    ]
    allowed = [f"echo Words > ~/{name}" for name in ("Rules/page.md", "cards/shop.md", "unlinked/uv.md")]
    assert [line for line in forbidden if not ask(line)] == []
    assert [line for line in allowed if ask(line)] == []


def command_names(group=cli):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = command_names(command) if isinstance(command, click.Group) else [""]
        yield from (f"{name} {each}".strip() for each in inner)


def test_someone_has_decided_who_may_run_each_command():
    """Add a new command to PERSON_ONLY above, or to AGENT_MAY_RUN."""
    assert set(command_names()) - AGENT_MAY_RUN - PERSON_ONLY == set()


def test_an_agent_may_run_only_the_listed_commands(ask):
    assert [name for name in AGENT_MAY_RUN if ask(f"timonel {name} x --json")] == []
    unlisted = [*PERSON_ONLY, "brand-new", "lessons brand-new", "$WHAT"]
    assert [name for name in unlisted if not ask(f"timonel {name} x")] == []
    assert ask("timonel; timonel --version; timonel packs; uv run --project timonel pytest") is None
    assert "`timonel lessons list`" in ask("timonel lessons")  # it would prompt in a shell with a terminal
    assert "`timonel pending list`" in ask("timonel pending")
