"""Every condition, in the order in which they are asked: the cheapest first."""

from timonel.policy.conditions.base import Condition
from timonel.policy.conditions.call import Env, Folder
from timonel.policy.conditions.check import NeedsCheck
from timonel.policy.conditions.conversation import NeedsChanged, NeedsRead, WhenChanged
from timonel.policy.conditions.ran import NeedsRan
from timonel.policy.conditions.repository import Branch, Dirty, LosesWork

WHEN: tuple[type[Condition], ...] = (Env, Folder, Branch, Dirty, LosesWork, WhenChanged)
NEEDS: tuple[type[Condition], ...] = (NeedsRead, NeedsChanged, NeedsRan, NeedsCheck)
