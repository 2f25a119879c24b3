"""Every condition, in the order in which they are asked: the cheapest first."""

from timonel.rules.conditions.base import Condition
from timonel.rules.conditions.call import EmptyVariable, Env, Folder, Subagent
from timonel.rules.conditions.check import NeedsCheck
from timonel.rules.conditions.conversation import NeedsChanged, NeedsRead, WhenChanged
from timonel.rules.conditions.losses import LosesData, LosesWork
from timonel.rules.conditions.ran import NeedsRan
from timonel.rules.conditions.repository import Branch, Dirty, NeedsExists, NeedsOnBranch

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
