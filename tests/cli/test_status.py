import json


def test_status_says_that_nothing_is_enforced_until_a_host_is_installed(home):
    done = home.run("status")
    headline = done.stdout.splitlines()[0]
    assert (done.returncode, "Nothing is enforced until" in headline, "is on" in headline) == (0, True, False)
    home.run("install", "opencode")
    assert home.run("status").stdout.splitlines()[0].endswith(" is on.")


def test_doctor_warns_of_no_host_without_failing(home):
    done = home.run("doctor")
    assert (done.returncode, "WARN Hosts: Nothing is enforced until" in done.stdout) == (0, True)
    assert "ok   settings" in done.stdout
    assert json.loads(home.run("doctor", "--json").stdout)["ok"] is True
