import tracemalloc
from contextlib import closing

from timonel.vault.text_index import TextIndex


def test_words_that_no_note_holds_do_not_pile_up_in_memory():
    """Prompts are full of ids and numbers that are seen once."""
    with closing(TextIndex()) as index:
        tracemalloc.start()
        try:
            for number in range(24_000):
                assert not any(index.postings(f"id{number}"))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak < 5 * 2**20
