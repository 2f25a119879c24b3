"""A rule in plain words, for the person who decides on it."""

from timonel.rules import phrases
from timonel.rules.rule import Rule, RuleAction
from timonel.util.translatable import gettext, joined

_OPENINGS = {
    RuleAction.BLOCK: gettext("Block {deed}"),
    RuleAction.ASK: gettext("Ask you before {deed}"),
    RuleAction.JUDGE: gettext("Have a model check the lesson (or remind the agent) on {deed}"),
    RuleAction.REMIND: gettext("Remind the agent once before {deed}"),
    RuleAction.WARN: gettext("Warn the agent about {deed}"),
}


def in_words(rule: Rule) -> str:
    """Such as "Block running `git commit` when the branch is `main`." """
    sentence = _OPENINGS[rule.action].format(deed=rule.matcher.in_words())
    if rule.when:
        conditions = joined(phrases.AND, (each.in_words() for each in rule.when))
        sentence = gettext("{rule} when {conditions}", rule=sentence, conditions=conditions)
    exceptions = [joined(phrases.AND, (each.in_words() for each in rule.needs))] if rule.needs else []
    if rule.matcher.unless:
        exceptions.append(gettext("it {matches}", matches=phrases.text(rule.matcher.unless)))
    if not exceptions:
        return sentence + "."
    return gettext(
        "{rule}, unless {exceptions}.", rule=sentence, exceptions=joined("," + phrases.OR, exceptions)
    )
