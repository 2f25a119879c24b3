"""Tools beside the main shell that run commands, and tools that are not known."""

import pytest


def texts(action):
    return [command.text for command in action.commands]


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("Monitor", {"command": "until pip install x; do sleep 1; done"}),
        ("process", {"action": "submit", "data": "pip install x"}),
        ("process", {"action": "write", "data": "pip install x\n"}),
        ("PowerShell", {"command": "pip install x"}),
        ("PowerShell", {"command": "cd api; & 'C:\\Program Files\\pip.exe' \"install\" `\n x 2>&1 | more"}),
        ("PowerShell", {"command": "# it's\n$out = pip install x && echo done"}),
        ("PowerShell", {"command": "bash -c 'pip install x' > $null"}),
    ],
)
def test_a_command_is_found_in_every_tool_that_runs_one(call, tool, args):
    action = call(tool, **args)
    assert "pip install x" in texts(action)
    assert action.skipped == ()


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("Monitor", {"ws": {"url": "ws://127.0.0.1"}}),
        ("process", {"action": "poll"}),
        ("Workflow", {"script": "agent('x')"}),
        ("ExitWorktree", {"action": "keep"}),
        ("WebFetch", {"url": "u"}),
        ("mcp__timonel__audit_change", {"path": "a", "content": "b"}),
    ],
)
def test_harmless_calls_are_silent(call, tool, args):
    action = call(tool, **args)
    assert (action.commands, action.changes, action.skipped) == ((), (), ())


@pytest.mark.parametrize("args", [{"command": "ls"}, {"cmd": ["ls"]}, {"filePath": "a", "content": "b"}])
def test_an_unknown_tool_that_seems_to_act_is_named(call, args):
    (reason,) = call("mcp__box__do", **args).skipped
    assert "mcp__box__do" in reason and "not audited" in reason


@pytest.mark.parametrize(
    "line", ["if ($a) { pip install x }", "pip install x; Invoke-Expression $b", "pip install x; New-Item f"]
)
def test_the_rest_of_powershell_is_a_visible_skip(call, line):
    action = call("PowerShell", command=line)
    assert "pip install x" in texts(action)
    assert "PowerShell" in action.skipped[0]


def test_powershells_everyday_cmdlets_are_their_unix_twins(call, project):
    line = "$env:HUSKY = '0'; Remove-Item -Recurse -Force .\\old; Set-Content -Path 'a b' -Value 'it''s'"
    action = call("PowerShell", command=line + "; git commit -m @'\none\n'@")
    assert texts(action)[0] == "rm -rf ./old"
    assert {each.path.name: each.after for each in action.changes} == {"old": None, "a b": "it's\n"}
    assert (action.commands[-1].env, action.commands[-1].commit_message) == ((("HUSKY", "0"),), "one")
