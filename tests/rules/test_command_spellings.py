"""A `command` rule catches a command however its options are spelled, and whatever runs it."""

import re
import subprocess

import pytest

from tests.support.tools import bare_env, require
from timonel.actions import spellings
from timonel.actions.spellings import options_of
from timonel.rules.compiler import compile_rule
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import EXAMPLE_FOLDER, EXAMPLE_HOME, example_shell

IN_PLACE = r"^sed\b.* -i( |$)"
NO_VERIFY = r"^git commit\b.* --no-verify( |$)"
# Each expression, with the lines that it must catch and those that it must not.
OPTIONS = {
    IN_PLACE: (
        "sed -Ei s/a/b/ f; sed -i.bak s/a/b/ f; sed --in-place s/a/b/ f; sed --in-place=.b -e p f; "
        "sed s/a/b/ f -ni; sed --in-pl p f; sudo sed -ri p f; ls | xargs sed -si p",
        "sed -n p f; sed -ei f; sed -f x.sed f; sed s/-i/b/ f",
    ),
    "^sed -i": ("sed -E -i p f; sed -e p --in-place f", "sed -E p f"),
    NO_VERIFY: (
        "git commit -nm x; git commit -n; git commit -anm x; git commit -m x -n; git commit --no-verif -m x; "
        "git -C api commit -qn",
        "git commit -m '-n'; git commit -mn; git push -n; git commit -m 'ban --no-verify here'; "
        "git commit --message='a --no-verify b'; git commit -uno; git commit -- -n; git commit --no-edit",
    ),
    r"^git commit\b.* -n( |$)": ("git commit --no-verify", "git commit -m '-n'; git commit -am 'head -n 3'"),
    r"^git\b.* --no-verify( |$)": ("git commit -n", "git push -n; git merge -n x; git clean -n"),
    "^git push --force( |$)": (
        "git push -uf origin x; git push origin x --force",
        "git push --force-with-lease; git push --force-w; git push -of",
    ),
    "^git push origin main --force": ("git push -f origin main", "git push -f origin docs"),
    "^git reset --hard": ("git reset -q --har HEAD; git reset HEAD~ --hard", "git reset --soft HEAD~"),
    "^git branch -D": ("git branch -fd x; git branch --delete --force x", "git branch -d x"),
    "^git add -A": ("git add --all; git add -vA", "git add -u"),
    "^rm -rf": (
        "rm -fr x; rm -R -f x; rm --recursive --force x; rm x -vfr; rm --rec -f x",
        "rm -r x; rm -f x",
    ),
    "^npm install -g": ("npm install x --global; npm i -g x; npm -g install x", "npm install x; npm ls -g"),
    "^curl .*--insecure": ("curl -sSk x", "curl -ok x; curl -H -k x"),
    "^curl -X POST": ("curl -sXPOST x; curl x --request POST", "curl -X GET x"),
    "^docker compose down -v": ("docker compose down --volumes", "docker compose down"),
    "^docker run .*--volume": ("docker run -itv /a:/b x", "docker run x grep -v a"),
    "^perl .*-i( |$)": ("perl -pi.bak -e 1 f", "perl x.pl -pi"),
}
RUNNERS = """\
corepack; mise exec --; mise x node@20 --; mise -C web exec node@20 python@3 --; rtx exec --
direnv exec .; volta run; volta run --node 20 --npm 10; asdf exec; nvm exec 20
nvm exec --silent lts/iron; fnm exec --using=20; fnm exec --using 20 --; n exec 20; nodenv exec
pkgx +node@20; rvm 3.3 do; rustup run stable; nix develop -c; nix shell nixpkgs#nodejs --command
devbox run --; devenv shell; flox activate --; pixi run -e dev; mamba run -n web; dotenv -e .env.ci --
dotenv -f .env run; dotenvx run -f .env --; doppler run -c dev --; op run --env-file=.env --
aws-vault exec work --; envchain npmrc; xvfb-run -a; taskset -c 0; gtimeout 5; chronic
sudo direnv exec . mise exec -- corepack"""
WRAPPED = [f"{runner} npm install x" for runner in re.split("; |\n", RUNNERS)] + [
    "corepack npm@10 install x",
    "mise exec node@20 -c 'cd web && npm install x'",
    "nix-shell -p nodejs --run 'npm install x'",
    "doppler run --command='npm install x'",
    "npx -c 'npm install x'",
    "flock /tmp/lock -c 'npm install x'",
    "env -S 'npm install x'",
]


def is_caught(rule, line):
    rules, scope = RuleSet({"rule": compile_rule(rule)}), Scope((EXAMPLE_FOLDER,), EXAMPLE_HOME)
    return bool(evaluate(rules, example_shell(line), scope, Facts()).hits)


@pytest.mark.parametrize("regex", OPTIONS)
def test_an_option_is_caught_in_any_spelling(regex):
    caught, spared = (each.split("; ") for each in OPTIONS[regex])
    assert [line for line in caught + spared if is_caught({"command": regex}, line)] == caught


def test_a_good_example_can_make_a_rule_about_one_spelling():
    rule = {"command": IN_PLACE, "bad": ["sed -i p f"], "good": ["sed -i.bak p f"]}
    assert is_caught(rule, "sed -i p g") and not is_caught(rule, "sed -i.orig p g")


def test_a_good_example_that_passes_by_its_condition_does_not():
    good = [{"command": "git commit --no-verify", "branch": "wip"}]
    rule = compile_rule({"command": NO_VERIFY, "when": {"branch": "main"}, "good": good})
    find = rule.matcher.finder({"rule": rule.matcher})
    assert list(find(example_shell("git commit -n"), Scope((EXAMPLE_FOLDER,), EXAMPLE_HOME), Facts()))


@pytest.mark.parametrize("line", WRAPPED)
def test_a_command_is_caught_behind_a_version_manager_or_runner(line):
    assert is_caught({"command": "^npm install x$"}, line)


@pytest.mark.parametrize(
    "line",
    [
        "corepack enable npm",
        "corepack use npm@10",
        "mise use npm",
        "mise exec npm@10 -- node",
        "volta install npm",
    ],
)
def test_managing_a_program_does_not_run_it(line):
    assert not is_caught({"command": "^(npm|enable|use)"}, line)


def test_a_rule_may_ask_for_a_version_manager():
    rule = {"command": "^npm", "good": ["mise exec -- npm test"]}
    assert is_caught(rule, "volta run npm ci") and not is_caught(rule, "mise exec -- npm ci")


@pytest.mark.parametrize(
    ("unless", "line", "caught"),
    [
        ("npm view", "npm install a@$(npm view a version)", True),
        ("npm view", "npm install a@`npm view a version`", True),
        ("npm view", 'npm install "a@$(echo $(date) | (npm view a))"', True),
        ("npm view", "V=$(npm view a version); npm install a@$V", True),
        ("npm view", "export V=$(npm view a version); npm install a", True),
        ("npm view", "sudo npm install a@${V:-$(npm view a version)}", True),
        ("npm view", "npm view $(npm install a)", True),
        ("npm view", "npm view $(jq -r .name package.json) version", False),
        ("npm view", "npm view $(npm view a name)", False),
        (r"\$\(cat ", "npm install $(cat wanted)", False),
        ("--dry-run", "git push -nf", False),
        ("--dry-run", "git commit -m 'add --dry-run'", True),
    ],
)
def test_an_exception_excuses_only_the_command_that_it_matches(unless, line, caught):
    assert is_caught({"command": "^(npm|git)", "unless": unless}, line) == caught


def test_the_options_that_a_command_really_has():
    def listed(line):
        return [option.spellings for option in options_of(line.split())]

    assert listed("git commit -nm -a") == [("-n", "--no-verify"), ("-m", "--message")]
    assert listed("git push -n") == [("-n", "--dry-run")]
    assert listed("unknown -ab --c=1 x -- -d") == [("-ab",), ("--c",)]


def help_of(words, folder):
    env = bare_env(folder) | {"COLUMNS": "200"}
    done = subprocess.run(
        [require(words[0]), *words[1:]], cwd=folder, env=env, capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize("subcommand", spellings._GIT)
def test_git_agrees_with_the_spellings_of_its_options(tmp_path, subcommand):
    help_of(["git", "init"], tmp_path)
    head = ["git", subcommand, *{"stash": ["push"], "worktree": ["add"]}.get(subcommand, [])]
    text = help_of([*head, "-h"], tmp_path)
    pairs = re.findall(r"(?m)^ +(-\w), --(?:\[no-\])?([\w-]+)( <)?", text)
    for short, long, takes_value in pairs:
        option = options_of([*head, short, "x"])[0]
        if len(option.spellings) > 1 and short != "-D":
            assert (option.spellings, option.value is not None) == ((short, f"--{long}"), bool(takes_value))
    for name in re.findall(r"--[\w-]+", help_of([*head, "--git-completion-helper-all"], tmp_path)):
        assert name in options_of([*head, name])[0].spellings, "it is taken for an abbreviation"


@pytest.mark.parametrize("program", ["sed", "rm", "cp", "mv", "ln", "mkdir", "chmod", "tail", "grep", "tar"])
def test_gnu_programs_agree_with_the_spellings_of_their_options(tmp_path, program):
    text = help_of([program, "--help"], tmp_path)
    if "gnu.org" not in text and "GNU" not in text:
        pytest.skip("it is not GNU's")
    for name in re.findall(r"(?m)(?:^ +|, )(--[a-z][\w-]+)", text):
        option = options_of([program, name])[0]
        assert name in option.spellings, "it is taken for an abbreviation"
        lines = [line for line in text.splitlines() if re.search(rf"{name}(?![\w-])", line)]
        assert any(all(each in line for each in option.spellings) for line in lines)
