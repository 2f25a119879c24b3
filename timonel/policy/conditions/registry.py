"""Every condition, in the order in which they are asked: the cheapest first."""

from timonel.policy.conditions.base import Condition
from timonel.policy.conditions.call import EmptyVariable, Env, Folder, Subagent
from timonel.policy.conditions.check import NeedsCheck
from timonel.policy.conditions.conversation import NeedsChanged, NeedsRead, WhenChanged
from timonel.policy.conditions.losses import LosesData, LosesWork
from timonel.policy.conditions.ran import NeedsRan
from timonel.policy.conditions.repository import Branch, Dirty, NeedsExists, NeedsOnBranch

WHEN: tuple[type[Condition], ...] = (
    Env,
    EmptyVariable,
    Folder,
    Subagent,
    Branch,
    Dirty,
    LosesWork,
    LosesData,
    WhenChanged,
)
NEEDS: tuple[type[Condition], ...] = (
    NeedsExists,
    NeedsRead,
    NeedsChanged,
    NeedsOnBranch,
    NeedsRan,
    NeedsCheck,
)
