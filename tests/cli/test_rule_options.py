import json

import pytest


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        (["--command", "^npm", "--command", "^yarn"], {"command": ["^npm", "^yarn"]}),
        (
            ["--pattern", "eval($A)", "--language", "py", "--bad", "eval(1)", "--action", "WARN"],
            {"pattern": "eval($A)", "language": "py", "bad": "eval(1)", "action": "warn"},
        ),
        (
            ["--paths", "*.gen", "--change", "edit", "--by-hand"],
            {"paths": "*.gen", "change": "edit", "by_hand": True},
        ),
        (
            ["--tool", "mail.*", "--args", "to=a=b", "--action", "ask"],
            {"tool": "mail.*", "args": {"to": "a=b"}, "action": "ask"},
        ),
        (["--reads", ".env*", "--unless", "example"], {"reads": ".env*", "unless": "example"}),
        (
            [
                "--commit",
                "WIP",
                "--when",
                "branch=main",
                "--when",
                "branch=v*",
                "--when",
                "dirty",
                "--when",
                "env=A=^1$",
            ],
            {"commit": "WIP", "when": {"branch": ["main", "v*"], "dirty": True, "env": {"A": "^1$"}}},
        ),
        (["--answer", "pass", "--needs", "ran=^pytest"], {"answer": "pass", "needs": {"ran": "^pytest"}}),
        (["--needs", "changed=*.lock"], {"needs": {"changed": "*.lock"}}),
        (
            ["--rule", "{pattern: {kind: lambda}}", "--language", "py"],
            {"pattern": {"kind": "lambda"}, "language": "py"},
        ),
    ],
)
def test_lessons_add_reaches_every_kind_of_rule(home, options, rule):
    added = json.loads(home.run("lessons", "add", "Do it the other way.", "--json", *options).stdout)
    assert (added["kind"], added["rule"]) == ("enforced", {"fix": "Do it the other way.", **rule})
    assert json.loads(home.run("test", "--json").stdout)["rules"][0]["ok"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--command", "send", "--bad", "mcp__mail__send"], "could never fire"),
        (["--command", "a", "--when", "brunch=main"], "unknown key, `brunch`"),
        (["--command", "a", "--needs", "ran"], "Write it as KEY=VALUE"),
        (["--rule", "{"], "Give a YAML mapping"),
        (["--action", "ask"], "matches nothing"),
    ],
)
def test_a_rule_that_will_not_do_saves_nothing(home, options, cause):
    done = home.run("lessons", "add", "Do it the other way.", *options)
    assert done.returncode and cause in done.stderr
    assert not list(home.vault.glob("**/*.md"))
