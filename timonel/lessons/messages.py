"""What a person reads about lessons in a conversation, as whole sentences with parameters.

`prefix` is how they start a command to Timonel, and `id` is a short id.
"""

from timonel.util.translatable import gettext

EVERY_PROJECT = gettext("every project")

# What waits for a decision.
RULE_PROPOSED = gettext("Timonel proposes a rule: {rule}")
RULE_OF_LESSON = gettext(
    'It is for {scope}, and comes from the lesson "{lesson}". The agent would be told: {fix}'
)
RULE_OF_YOUR_WORDS = gettext('It is for {scope}, and comes from your words "{words}".')
RULE_IS_BROKEN = gettext("It cannot be enforced. {problem}")
PAST_NONE = gettext("It would have stopped nothing in your past conversations.")
FOR_EXAMPLE = gettext("It stops, for example, `{example}`.")
FLAGS_NOTHING = gettext("Today it would flag nothing in the project.")
TO_ENFORCE_HELD = gettext("Until you decide, it only reminds the agent. To enforce it: {prefix} approve")
TO_ENFORCE = gettext("To enforce it: {prefix} approve")
TO_DROP = gettext("To drop it: {prefix} reject")
CORRECTION_NOTICED = gettext('Timonel noticed a correction for {scope}: "{words}"')
LESSON_PROPOSED = gettext('Timonel: the agent proposes a lesson for {scope}: "{lesson}"')
ACCEPT_TO_KEEP = gettext("{proposal}\nTimonel: the agent proposes this. Accept to keep it from now on.")
TO_KEEP = gettext("To keep it: {prefix} approve")

# What was saved.
SAVED_FROM_WORDS = gettext(
    'Timonel saved a correction for {scope} from your words "{words}". The agent put it as "{lesson}".'
)
NOT_SAVED = gettext("Timonel could not save your correction. {cause}")
SENT_ALWAYS = gettext("The agent is sent it in every context, whatever the message says.")
TO_UNDO = gettext("Undo that with: {prefix} reject {id}")
SAID_AGAIN = gettext('Timonel: you have had to say this again, so a reminder was not enough: "{lesson}"')
SAID_AGAIN_BRIEFLY = gettext("You have had to say this again, so a reminder was not enough.")
SAID_AGAIN_DESPITE_RULE = gettext(
    'Timonel: you have had to say this again, so its rule may miss a case: "{lesson}"'
)
OFFER_NEVER = gettext("Right after the agent next does it, make it a rule with: {prefix} never")
OFFER_PIN = gettext("To have the agent told in every context: {prefix} pin {id}")
RETIRED_BEFORE = gettext(
    'Timonel: you retired this lesson before: "{lesson}". To bring it back: {prefix} approve {id}'
)

# Answers to commands.
ENFORCED = gettext("Enforced in {scope}: {rule}")
KEPT = gettext('Kept as a reminder for {scope}: "{lesson}"')
BLOCKS_NOTHING = gettext("A reminder stops no call.")
SAVED = gettext("Saved as a reminder for {scope}.")
TO_WIDEN = gettext("To apply it to every project: {prefix} widen {id}")
RETIRED = gettext('Retired, and no longer recalled or enforced: "{lesson}"')
RULE_REJECTED = gettext('The proposed rule is rejected. The lesson stays: "{lesson}"')
TO_RETIRE_TOO = gettext("To retire it too: {prefix} reject {id}")
TO_RESTORE = gettext("Undo that with: {prefix} approve {id}")
WIDENED = gettext('It now applies to every project: "{lesson}"')
PINNED = gettext('The agent is now sent this in every context of {scope}: "{lesson}"')
TO_UNPIN = gettext("Undo that with: {prefix} pin {id} off")
UNPINNED = gettext('The agent is now sent this only when a message is about it: "{lesson}"')
MORE_WAITS = gettext("More is waiting for you. See it with: {prefix} pending")
LISTED_RULE = gettext("{id} (rule): {rule}")
LISTED_REMINDER = gettext("{id} (reminder): {lesson}")
LISTED_MORE = gettext("… and {number} more.")
HOW_TO_REVIEW = gettext("Read one with {prefix} why ID. Then: {prefix} approve ID, or {prefix} reject ID")
NOTHING_TO_REVIEW = gettext("Nothing to review.")
NO_LESSON_HERE = gettext("This conversation has no lesson yet. Name one: {prefix} {command} ID")
NO_LAST_CALL = gettext(
    "The agent has made no call in this conversation. To save a reminder: {prefix} correct TEXT"
)
NO_RULE_FROM_CALL = gettext(
    "No rule can be made from the agent's last call, `{call}`. To save a reminder: {prefix} correct TEXT"
)
FROM_CALL = gettext("It was made from the agent's call `{call}`.")
