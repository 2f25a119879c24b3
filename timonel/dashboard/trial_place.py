"""Where a rule is tried: in its project's real folder, so that paths mean what they mean to a hook."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from timonel.actions.model import Action, Read, Search
from timonel.core import Core
from timonel.learning.previews import project_of
from timonel.lessons.model import Lesson
from timonel.policy.last_good import InForce
from timonel.policy.policies import Policies, Policy, PolicyAt
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.example import EXAMPLE_KEYS, ExampleFacts
from timonel.rules.fields import Fields
from timonel.rules.matchers.base import EXAMPLE_FOLDER, Hit
from timonel.rules.rule import Rule
from timonel.settings.places import expand
from timonel.util.text import fold, printable
from timonel.working_tree import searches


class _SituationFacts(ExampleFacts):
    """Those that the person stated, and what a search would show of the real files."""

    def __init__(self, situation: Fields, env: Mapping[str, str]) -> None:
        super().__init__(situation)
        self._env = env

    def shown_by(self, search: Search, is_wanted: Callable[[Path], bool]) -> Sequence[Read]:
        return searches.shown_by(search, is_wanted, self._env)


class TrialPlace:
    def __init__(self, core: Core, lesson: Lesson, situation: Mapping[str, Any]) -> None:
        fields = Fields(situation, EXAMPLE_KEYS, "situation")
        project, loaded, policies = project_of(lesson, core), core.settings_source.load(), Policies(core)
        top = project.folder or (EXAMPLE_FOLDER if lesson.projects else core.folder)
        self.user_home = core.places.user_home
        self.folder = top / expand(printable(fields.text("folder")), self.user_home)
        self._facts = _SituationFacts(fields, core.env)
        self._projects = policies.projects(loaded)
        self._own_projects = {fold(self._projects.canonical(name)) for name in lesson.projects}
        self._policy_at = PolicyAt(policies, loaded, InForce(), top, project.name)

    def hits(self, rule: Rule, action: Action) -> list[Hit]:
        """Returns the certain hits, or else the doubtful ones. Paths start at their project's folder."""
        rules, hits, doubts = RuleSet({"": rule}), [], []
        for policy in filter(self._has_rule, dict.fromkeys(map(self._policy_at, self._folders(action)))):
            # The files of a situation's history are in the examples' folder.
            scope = replace(policy.scope, roots=(*policy.scope.roots, EXAMPLE_FOLDER))
            found = evaluate(rules, self._part(action, policy), scope, self._facts, action)
            hits += found.hits
            doubts += found.doubts
        return hits or doubts

    def skips_a_file(self, action: Action) -> bool:
        return any(self._policy_at(each.path.parent).skips(each) for each in action.changes)

    def _folders(self, action: Action) -> list[Path]:
        of_files = [path.parent for each in action.changes for path in each.paths]
        of_files += [path.parent for each in action.reads for path in each.paths]
        of_commands = [each.folder for each in action.commands] + [each.folder for each in action.searches]
        return [self.folder, *of_files, *of_commands]

    def _has_rule(self, policy: Policy) -> bool:
        governing = [policy.project, *self._projects.around(policy.project)]
        return not self._own_projects or any(fold(each.name) in self._own_projects for each in governing)

    def _part(self, action: Action, policy: Policy) -> Action:
        def holds(*folders: Path) -> bool:
            return policy in map(self._policy_at, folders)

        changes = (each for each in action.changes if holds(*(path.parent for path in each.paths)))
        return replace(
            action if holds(self.folder) else Action(folder=action.folder),
            changes=tuple(each for each in changes if not policy.skips(each)),
            commands=tuple(each for each in action.commands if holds(each.folder)),
            reads=tuple(each for each in action.reads if holds(*(path.parent for path in each.paths))),
            searches=tuple(each for each in action.searches if holds(each.folder)),
        )
