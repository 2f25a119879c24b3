from contextlib import aclosing, closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testkit import recall_set
from tests.support.examples import examples
from timonel.language.search_terms import MAX_TERMS, key_words, message_terms
from timonel.rules import packs
from timonel.vault.finder import Finder, RecallQuery, RecallScope
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.note_text import render_note
from timonel.vault.service import Vault


@pytest.fixture
async def vault(tmp_path):
    (tmp_path / "vault").mkdir()
    async with aclosing(Vault(tmp_path / "vault", tmp_path / "cache")) as vault:
        yield vault


def add(vault, name, title, body="", **meta):
    text = render_note({"type": "lesson-error", "title": title, **meta}, body)
    (vault.folder / f"{name}.md").write_text(text, "utf-8")


async def ids(vault, query, **options):
    return [note.id for note in (await vault.recall(query, **options)).notes]


@pytest.mark.parametrize("size", [1, 10, 10_000])
async def test_a_short_lesson_answers_real_chat_and_not_small_talk(vault, size):
    add(
        vault,
        "uv",
        "Install packages with uv",
        "You need to add them the right way, so that the project works.",
    )
    others = recall_set.load("lessons")["lessons"][1:]
    for number in range(size - 1):
        other = others[number % len(others)]
        page = f"---\ntype: standard\n---\n# {other['title']}\n{other['body']}"
        (vault.folder / f"{number}.md").write_text(page, "utf-8")
    for message in ("add httpx to the project's packages", "install requests for the shop"):
        assert "uv" in await ids(vault, message)
    for message in ("thanks!", "ok, go on", "hola, ¿qué tal?", "tudo bem?", "I need this to work right", ""):
        assert await ids(vault, message) == []


async def test_the_labelled_lessons_meet_the_targets():
    cases = recall_set.lesson_cases("tuning") + recall_set.lesson_cases("held_out")
    off_topic = recall_set.load("off-topic")["held_out"]
    async with recall_set.vault_of(recall_set.load("lessons")["lessons"], None) as vault:
        assert await recall_set.recall_at(5, vault, cases) >= recall_set.RECALL_TARGET
        assert await recall_set.silence(vault, off_topic) >= recall_set.SILENCE_TARGET


async def test_only_active_notes_in_scope_are_recalled(vault):
    add(vault, "all", "Reload nginx")
    add(vault, "shop", "Reload nginx", project="Shop")
    add(vault, "ops", "Reload nginx", agent="ops", area="Produção")
    add(vault, "pending", "Reload nginx", status="pending")
    add(vault, "retired", "Reload nginx", status="retired")
    add(vault, "unknown", "Reload nginx", status="approved")
    assert await ids(vault, "nginx", project="shop", agent="dev") == ["shop", "all"]
    assert await ids(vault, "nginx", project="general", agent="OPS", area="producao") == ["ops", "all"]
    assert {note.id for note in await vault.search("nginx")} == {"all", "shop", "ops", "pending", "retired"}


async def test_corrections_come_first_and_the_rest_is_counted(vault):
    add(vault, "worked", "Reload nginx gracefully", type="lesson-success")
    for number in range(300):
        add(vault, f"failed-{number}", "Test nginx settings", date=f"{1700 + number}-01-01")
    found = await vault.recall("reload nginx gracefully", limit=4)
    assert [note.id for note in found.notes] == ["failed-299", "failed-298", "failed-297", "worked"]
    assert found.total == 301


async def test_in_a_large_vault_an_everyday_word_needs_company(vault):
    add(vault, "match", "Match whole words")
    add(vault, "hotel", "Book hotels early")
    for number in range(200):
        add(vault, number, "Reload nginx")
    assert await ids(vault, "who won the football match?") == []
    assert await ids(vault, "why does this not match?") == ["match"]
    assert await ids(vault, "book a hotel") == ["hotel"]
    assert await ids(vault, "book a hotel in Oporto") == ["hotel"]


async def test_the_closest_note_is_first(vault):
    add(vault, "body", "Check the proxy", "It is nginx.")
    add(vault, "title", "Check nginx", "It is the proxy.")
    add(vault, "both", "Reload nginx", "It is the proxy.")
    assert (await ids(vault, "nginx"))[-1] == "body"
    assert (await ids(vault, "check nginx"))[:2] == ["title", "body"]


async def test_tags_and_a_rules_examples_recall(vault):
    add(vault, "tagged", "Handle every error", tags=["go"])
    add(vault, "rule", "Use uv", rule={"command": "^pip", "bad": ["pip install httpx"]})
    assert await ids(vault, "ok, go on") == []
    assert await ids(vault, "ok, go on", tags=["Go"]) == ["tagged"]
    assert await ids(vault, "pip install rich") == ["rule"]


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("Revisar la MIGRACIÓN", "haz la migracion"),
        ("Revisar a migracao", "faz as MIGRAÇÕES"),
        ("Validar en el servidor", "valida el teléfono"),
        ("Deploying on Fridays", "deploy it"),
        ("Настройка сервера", "настройка"),
    ],
)
async def test_case_accents_and_inflection_do_not_matter(vault, title, message):
    add(vault, "a", title)
    assert await ids(vault, message) == ["a"]


@pytest.mark.parametrize("query", ["pre-commit", "src/app.py", '"NOT (x'])
async def test_a_query_is_never_syntax(vault, query):
    add(vault, "a", "Hooks", 'pre-commit checks src/app.py for "NOT (x AND y)".')
    add(vault, "b", "Other", "Plain text.")
    assert await ids(vault, query) == ["a"]
    assert [note.id for note in await vault.search(query)] == ["a"]


async def test_people_find_common_and_unfinished_words(vault):
    add(vault, "a", "Never work at night", "Kubernetes")
    for query in ("never", "night", "kuber"):
        assert [note.id for note in await vault.search(query)] == ["a"]


async def test_a_huge_message_is_read_at_both_ends(vault):
    add(vault, "start", "Reload nginx")
    add(vault, "end", "Flush redis")
    message = "nginx logs this: " + " ".join(f"line{number}" for number in range(100_000)) + " is it redis?"
    assert len(message_terms(message)) == MAX_TERMS
    assert set(await ids(vault, message)) == {"start", "end"}


@settings(derandomize=True, database=None, deadline=None, max_examples=examples(300))
@given(st.text(st.sampled_from("\"'*^():{}-+. \0aOR\ud800_") | st.characters()))
def test_any_text_can_be_looked_up(text):
    with closing(Finder.over([])) as finder:
        assert finder.recall(RecallQuery(text, [text], False, 0, 5), RecallScope()) == ([], [], 0, False)
        assert finder.search(text, 5) == []


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("Hi! Could you please deploy the API, and check that it deploys?", ["deploy", "api"]),
        ("Hola, necesito revisar la migración de pedidos", ["migración", "pedidos"]),
        ("bom dia, tudo bem? obrigado", []),
        ("compare postgres to the old redis cluster, as a db", ["postgres", "redis", "cluster"]),
    ],
)
def test_key_words(message, words):
    assert key_words(message, 3) == words


@pytest.mark.parametrize("half", ["tuning", "held_out"])
async def test_developers_everyday_words_recall_no_lesson_from_another_field(half):
    lessons = recall_set.load("other-fields")[half]
    talk = [
        "commit this and push it",
        "run the tests again",
        "can you review the changes on this branch?",
        "fix the lint errors",
        "add a comment and update the docs",
        "check the log for errors",
        "haz commit y lanza las pruebas",
        "roda os testes e atualiza a branch",
    ]
    async with recall_set.vault_of(lessons, None, with_packs=True) as vault:
        assert [message for message in talk if await ids(vault, message)] == []
        about = await recall_set.recall_at(3, vault, recall_set.cases_about(lessons))
        assert 100 * about >= recall_set.ABOUT_TARGET


@pytest.mark.parametrize(
    ("title", "everyday", "about"),
    [
        ("Hacer una prueba de alergia antes del tinte", "añade pruebas para esa función", "toca el tinte"),
        ("Cortar la rama vieja antes de injertar", "fusiona las ramas", "voy a injertar"),
        ("Verificar a configuração da caldeira", "mostra as configurações do usuário", "a caldeira parou"),
        ("Atualizar o tacógrafo", "atualiza a documentação", "cadê o tacógrafo?"),
    ],
)
async def test_spanish_and_portuguese_words_are_as_common_as_their_english(vault, title, everyday, about):
    add(vault, "a", title)
    for number in range(29):
        add(vault, number, "Reload nginx")
    assert (await ids(vault, everyday), await ids(vault, about)) == ([], ["a"])


async def test_several_everyday_words_together_are_rare_enough():
    lessons = recall_set.load("lessons")["lessons"]
    async with recall_set.vault_of(lessons, None) as vault:
        for message, title in [
            ("force push it to main", "Never force-push to main"),
            ("write the commit message", "Write commit messages in the imperative"),
        ]:
            assert (await vault.recall(message)).notes[0].title == title


async def test_packs_and_everyday_words_answer_only_those_who_ask(vault):
    packs.add("security", vault.folder)
    add(vault, "tests", "Run the tests in a container")
    add(vault, "packs/security/mine", "Ask Rui about the firewall")
    (vault.folder / "packs" / "travel").mkdir()
    add(vault, "packs/travel/bags", "Weigh the rucksack", rule={"command": "^weigh"})
    for message, wanted in [("parse the yaml with yaml.load", "no-unsafe-yaml"), ("fix the tests", "tests")]:
        assert await ids(vault, message) == []
        assert wanted in await ids(vault, message, asked=True)
    assert await ids(vault, "I need this to work right", asked=True) == []
    assert sorted(await ids(vault, "a firewall in the rucksack")) == ["bags", "mine"]
    assert "no-unsafe-yaml" in [note.id for note in await vault.search("yaml")]


async def test_a_note_may_name_its_project_by_an_alias(vault):
    add(vault, "a", "Reload nginx", project="Tienda")
    assert await ids(vault, "nginx", project="shop") == []
    assert await ids(vault, "nginx", project="shop", aliases=["tienda"]) == ["a"]


async def test_a_repositorys_notes_join_the_vaults_and_replace_those_of_their_id(vault, tmp_path):
    add(vault, "proxy", "Reload nginx")
    add(vault, "other", "Test nginx settings")
    own = [
        Note("proxy", tmp_path / "proxy.md", NoteType.STANDARD, "Restart nginx", projects=("upstream",)),
        Note("draft", tmp_path / "draft.md", NoteType.STANDARD, "Stop nginx", status=NoteStatus.PENDING),
    ]
    found = await vault.recall("nginx", project="fork", repository_notes=own)
    assert ([note.title for note in found.notes], found.total) == (
        ["Restart nginx", "Test nginx settings"],
        2,
    )
    assert len(await ids(vault, "nginx")) == 2


async def test_the_users_own_words_recall_and_the_projects_name_does_not(vault):
    quote = "En la tienda, las facturas llevan IVA"
    add(vault, "a", "Invoices in the shop show VAT", witness={"kind": "quote", "quote": quote})
    in_shop = {"project": "shop", "aliases": ["tienda"]}
    assert await ids(vault, "prepara la factura", **in_shop) == ["a"]
    assert await ids(vault, "fix the shop, la tienda", **in_shop) == []


async def test_among_notes_that_all_share_the_messages_words_the_best_and_the_projects_own_are_found(vault):
    for number in range(700):
        add(
            vault,
            f"other-{number}",
            f"Kafka brokers {number}",
            "Redis caches and nginx logs.",
            project="blog",
        )
    add(vault, "best", "Kafka brokers need zookeeper", "Redis caches and nginx logs.", project="blog")
    add(vault, "own", "Kafka brokers", project="shop")
    message = "kafka brokers, redis caches, nginx and zookeeper"
    assert (await ids(vault, message, project="blog"))[0] == "best"
    assert await ids(vault, message, project="shop") == ["own"]
