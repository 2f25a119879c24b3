"""Things to put on record, for the pages to show."""

import yaml

from tests.support import audits
from tests.support.homes import write


async def block_a_stop(app, home, session_id):
    lint = "! grep -q TODO app.py || { echo a TODO is left; exit 1; }"
    home.settings(shop=f"checks = {{ lint = '{lint}' }}\nstop_checks = ['lint']")
    write(home.shop / "app.py", "x = 1\n")
    agent = audits.Agent(app, home.shop, session_id=session_id)
    await agent.start()
    await agent.run("echo '# TODO' >> app.py")
    assert (await agent.stop()).block
    return agent


def trust_a_rule(home, name, **meta):
    write(home.shop / ".timonel" / f"{name}.md", f"---\n{yaml.safe_dump({'type': 'standard', **meta})}---\n")
    assert home.run("trust", cwd=home.shop).returncode == 0


def age_waivers(home):
    home.rows("UPDATE waivers SET created_at = datetime(created_at, '-25 hours')")
    home.rows("UPDATE events SET created_at = datetime(created_at, '-26 hours')")


def import_a_block(home, session_id):
    """With only the columns that Ultratimonel fills."""
    home.rows("INSERT INTO sessions (id, topic, project) VALUES (?, 'An old task', 'shop')", session_id)
    home.rows(
        "INSERT INTO gate_state (session_id, project, gate_name, state, mandatory)"
        " VALUES (?, 'shop', '1e', 'BLOCK', 1)",
        session_id,
    )
