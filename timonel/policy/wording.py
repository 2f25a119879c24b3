"""A rule in plain words, for the person who decides on it."""

from timonel.policy import phrases
from timonel.policy.rule import Rule, RuleAction

_OPENINGS = {
    RuleAction.BLOCK: "Block",
    RuleAction.ASK: "Ask you before",
    RuleAction.REMIND: "Remind the agent once before",
    RuleAction.WARN: "Warn the agent about",
}


def in_words(rule: Rule) -> str:
    """Such as "Block running `git commit` when the branch is `main`." """
    sentence = f"{_OPENINGS[rule.action]} {rule.matcher.in_words()}"
    if rule.when:
        sentence += f" when {' and '.join(each.in_words() for each in rule.when)}"
    exceptions = [" and ".join(each.in_words() for each in rule.needs)] if rule.needs else []
    if rule.matcher.unless:
        exceptions.append(f"it {phrases.text(rule.matcher.unless)}")
    return sentence + (f", unless {', or '.join(exceptions)}." if exceptions else ".")
