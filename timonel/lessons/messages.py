"""All that a person reads about lessons in a conversation, as whole sentences with parameters.

`prefix` is how they start a command to Timonel, and `id` is a short id.
"""

EVERY_PROJECT = "every project"

# What waits for a decision.
RULE_PROPOSED = "Timonel proposes a rule: {rule}"
RULE_OF_LESSON = 'It is for {scope}, and comes from the lesson "{lesson}". The agent would be told: {fix}'
RULE_OF_YOUR_WORDS = 'It is for {scope}, and comes from your words "{words}".'
RULE_IS_BROKEN = "It cannot be enforced. {problem}"
PAST_ONE = "In your past conversations it would have stopped one call: `{example}`."
PAST_MANY = "In your past conversations it would have stopped {calls} calls, such as `{example}`."
PAST_NONE = "It would have stopped nothing in your past conversations."
FOR_EXAMPLE = "It stops, for example, `{example}`."
FLAGS_NOTHING = "Today it would flag nothing in the project."
FLAGS_ONE = "Today it would flag one place in the project: {place}."
FLAGS_MANY = "Today it would flag {number} places in the project, such as {place}."
TO_ENFORCE_HELD = "Until you decide, it only reminds the agent. To enforce it: {prefix} approve"
TO_ENFORCE = "To enforce it: {prefix} approve"
TO_DROP = "To drop it: {prefix} reject"
CORRECTION_NOTICED = 'Timonel noticed a correction for {scope}: "{words}"'
LESSON_PROPOSED = 'Timonel: the agent proposes a lesson for {scope}: "{lesson}"'
ACCEPT_TO_KEEP = "{proposal}\nTimonel: the agent proposes this. Accept to keep it from now on."
TO_KEEP = "To keep it: {prefix} approve"

# What was saved.
SAVED_FROM_WORDS = (
    'Timonel saved a correction for {scope} from your words "{words}". The agent put it as "{lesson}".'
)
NOT_SAVED = "Timonel could not save your correction. {cause}"
SENT_ALWAYS = "The agent is sent it in every context, whatever the message says."
TO_UNDO = "Undo that with: {prefix} reject {id}"
SAID_AGAIN = 'Timonel: you have had to say this again, so a reminder was not enough: "{lesson}"'
SAID_AGAIN_BRIEFLY = "You have had to say this again, so a reminder was not enough."
SAID_AGAIN_DESPITE_RULE = 'Timonel: you have had to say this again, so its rule may miss a case: "{lesson}"'
OFFER_NEVER = "Right after the agent next does it, make it a rule with: {prefix} never"
OFFER_PIN = "To have the agent told in every context: {prefix} pin {id}"
RETIRED_BEFORE = (
    'Timonel: you retired this lesson before: "{lesson}". To bring it back: {prefix} approve {id}'
)

# Answers to commands.
ENFORCED = "Enforced in {scope}: {rule}"
KEPT = 'Kept as a reminder for {scope}: "{lesson}"'
SAVED = "Saved as a reminder for {scope}."
TO_WIDEN = "To apply it to every project: {prefix} widen {id}"
RETIRED = 'Retired, and no longer recalled or enforced: "{lesson}"'
RULE_REJECTED = 'The proposed rule is rejected. The lesson stays: "{lesson}"'
TO_RETIRE_TOO = "To retire it too: {prefix} reject {id}"
TO_RESTORE = "Undo that with: {prefix} approve {id}"
WIDENED = 'It now applies to every project: "{lesson}"'
PINNED = 'The agent is now sent this in every context of {scope}: "{lesson}"'
TO_UNPIN = "Undo that with: {prefix} pin {id} off"
UNPINNED = 'The agent is now sent this only when a message is about it: "{lesson}"'
MORE_WAITS = "More is waiting for you. See it with: {prefix} pending"
LISTED_RULE = "{id} (rule): {rule}"
LISTED_REMINDER = "{id} (reminder): {lesson}"
LISTED_MORE = "… and {number} more."
HOW_TO_REVIEW = "Read one with {prefix} why ID. Then: {prefix} approve ID, or {prefix} reject ID"
NOTHING_TO_REVIEW = "Nothing to review."
NO_LESSON_HERE = "This conversation has no lesson yet. Name one: {prefix} {command} ID"
NO_LAST_CALL = "The agent has made no call in this conversation. To save a reminder: {prefix} correct TEXT"
NO_RULE_FROM_CALL = (
    "No rule can be made from the agent's last call, `{call}`. To save a reminder: {prefix} correct TEXT"
)
FROM_LAST_CALL = "It was made from the agent's last call, `{call}`."
