"""Changes to lessons that `timonel review` suggests. None is stored until it is accepted."""

from collections.abc import Callable

from timonel.learning.review import LessonChanged, Person, Review
from timonel.lessons.files import LessonFiles
from timonel.lessons.model import Lesson, Proposal, ProposalKind
from timonel.util.immutable import immutable


@immutable
class Suggestion:
    lesson: Lesson  # as the person is shown it
    reason: str
    proposal: Proposal
    answered: Callable[[Lesson], Lesson]  # records that the person has decided, so that it is not made again


async def decide(
    suggestion: Suggestion, review: Review, lessons: LessonFiles, person: Person, *, accepts: bool
) -> None:
    """Raises LessonChanged unless the lesson is still the one that was shown."""
    shown, proposal = suggestion.lesson, suggestion.proposal
    if accepts and proposal.kind is ProposalKind.RETIRE:
        await review.retire(shown.id, person, version=shown.version)
        return
    if accepts:
        shown = await review.edit(shown.id, person, proposal, version=shown.version)
    async with lessons.writing() as writer:
        lesson = writer.library.find(shown.id)
        if not accepts and lesson.version != shown.version:
            raise LessonChanged(shown.id)
        await writer.save(lesson, suggestion.answered(lesson), person.actor)
