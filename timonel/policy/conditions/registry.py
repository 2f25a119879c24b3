"""Every condition, in the order in which they are asked: the cheapest first."""

from timonel.policy.conditions.base import Condition
from timonel.policy.conditions.branch import Branch
from timonel.policy.conditions.changed import NeedsChanged, WhenChanged
from timonel.policy.conditions.check import NeedsCheck
from timonel.policy.conditions.dirty import Dirty
from timonel.policy.conditions.env import Env
from timonel.policy.conditions.folder import Folder
from timonel.policy.conditions.loses_work import LosesWork
from timonel.policy.conditions.ran import NeedsRan
from timonel.policy.conditions.read import NeedsRead

WHEN: tuple[type[Condition], ...] = (Env, Folder, Branch, Dirty, LosesWork, WhenChanged)
NEEDS: tuple[type[Condition], ...] = (NeedsRead, NeedsChanged, NeedsRan, NeedsCheck)
