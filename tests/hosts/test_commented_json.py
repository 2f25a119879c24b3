import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from timonel.hosts.commented_json import CommentedJson, loads
from timonel.util.errors import TimonelError

SETTINGS = """\
// Mine
{
    "proxy": "http://127.0.0.1:1/*", /* not a "comment, */
    "hooks": {
        "Stop": [{"mine": 1}]  // keep this
    }  // and this
}
"""
WORDS = st.text('ab/*",\\\n{]é', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers(2, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
MAPPINGS = st.dictionaries(WORDS, VALUES, max_size=3)


def rewritten(text, data):
    document = CommentedJson(Path("settings.json"), text)
    document.data = data
    return document.render()


@pytest.mark.parametrize("text", [SETTINGS, "\ufeff" + SETTINGS.replace("\n", "\r\n")])
def test_what_is_added_and_taken_out_again_leaves_every_comment(text):
    before = loads(SETTINGS)
    after = before | {"servers": {"ours": ["a"]}, "hooks": before["hooks"] | {"Start": [{"ours": 2}]}}
    changed = rewritten(text, after)
    assert CommentedJson(Path("settings.json"), changed).data == after
    assert '"Stop": [{"mine": 1}],  // keep this' in changed
    assert rewritten(changed, before) == text


@given(MAPPINGS, MAPPINGS, st.sampled_from([None, 2, "\t"]))
def test_any_mapping_becomes_any_other(old, new, indent):
    text = "/* first */" + json.dumps(old, indent=indent).replace("\n", ' // a "note", }\n') + "// last"
    changed = rewritten(text, new)
    assert loads(changed) == new
    assert changed.startswith("/* first */")
    assert changed.endswith("// last")


@pytest.mark.parametrize("text", [None, "", "\n", "// only this", '{"a": 1, "a": 2}'])
def test_an_odd_file_takes_an_entry(text):
    assert loads(rewritten(text, {"b": 3})) == {"b": 3}


def test_a_broken_file_is_refused_by_its_line():
    with pytest.raises(TimonelError, match="line 4"):
        CommentedJson(Path("settings.json"), '{\n/* two\nlines */\n"a" 1}')
