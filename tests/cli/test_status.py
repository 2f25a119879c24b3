import json


def test_status_says_that_nothing_is_enforced_until_a_host_is_installed(home):
    done = home.run("status")
    headline = done.stdout.splitlines()[0]
    assert (done.returncode, "Nothing is enforced until" in headline, "is on" in headline) == (0, True, False)
    home.run("install", "opencode")
    assert home.run("status").stdout.splitlines()[0].endswith(" is on.")


def test_no_rule_is_in_force_once_the_last_host_is_uninstalled(home):
    home.note("no-npm", rule={"command": "^npm"})
    home.run("install", "opencode")
    assert "1 rule in force" in home.run("status").stdout
    home.run("uninstall", "opencode")
    shown = home.run("status").stdout
    assert "1 rule that no host enforces" in shown and "in force" not in shown


def test_the_gates_are_told_in_words_with_the_back_ends_that_were_chosen(home):
    home.settings('[gates.1e]\nbackend = "hermes-kanban"\n[gates.ci]\ncommand = ["true"]')
    assert (
        "Gates:   before each turn, Timonel consults your lessons, the checkpoint, "
        "the task board (hermes-kanban), ci (command)\n"
    ) in home.run("status").stdout


def test_doctor_warns_of_no_host_without_failing(home):
    done = home.run("doctor")
    assert (done.returncode, "WARN Hosts: Nothing is enforced until" in done.stdout) == (0, True)
    assert "ok   settings" in done.stdout
    assert json.loads(home.run("doctor", "--json").stdout)["ok"] is True
