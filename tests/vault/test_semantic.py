import asyncio
import threading
from contextlib import aclosing

import pytest

from testkit.programs import TOOLS
from tests.support.homes import write
from timonel.cli.checkup import check_semantic_model
from timonel.vault import embeddings
from timonel.vault.service import Vault

pytest.importorskip("fastembed")


class TinyModel:
    """Knows two subjects, in two languages."""

    def __init__(self):
        self.embedded = []
        self.may_load = threading.Event()
        self.may_load.set()

    def load(self, name, folder):
        self.may_load.wait(30)
        return self

    def embed(self, texts):
        self.embedded += texts
        subjects = (("invoice", "factura"), ("password", "contraseña"))
        for text in texts:
            known = [float(any(word in text.lower() for word in words)) for words in subjects]
            yield [*known, float(not any(known))]


@pytest.fixture
def model(monkeypatch):
    model = TinyModel()
    monkeypatch.setattr(embeddings, "_load_model", model.load)
    return model


@pytest.fixture
def open_vault(tmp_path):
    add(tmp_path, "invoices", "Round invoice totals once")
    add(tmp_path, "passwords", "Never store a password in the repository")
    return lambda name="tiny": aclosing(Vault(tmp_path, tmp_path / ".cache", embedding_model=name))


def add(folder, name, title, status="active"):
    (folder / f"{name}.md").write_text(f"---\ntype: standard\ntitle: {title}\nstatus: {status}\n---\n")


async def ids(vault, query):
    return [note.id for note in (await vault.recall(query)).notes]


async def settled(vault):
    await vault.refresh()
    async with asyncio.timeout(600):
        while vault.semantic_state in ("loading", "indexing"):
            await asyncio.sleep(0.01)
    return vault.semantic_state


async def test_words_work_at_once_and_meaning_when_it_has_loaded(open_vault, model):
    model.may_load.clear()
    async with open_vault() as vault:
        assert (await ids(vault, "invoice"), await ids(vault, "la factura")) == (["invoices"], [])
        assert vault.semantic_state == "loading"
        model.may_load.set()
        assert await settled(vault) == "ready"
        assert await ids(vault, "la factura") == ["invoices"]
        assert await ids(vault, "nginx") == []


async def test_a_retired_note_is_gone_at_once(open_vault, model, tmp_path):
    async with open_vault() as vault:
        await settled(vault)
        add(tmp_path, "invoices", "Round invoice totals once", "retired")
        assert await ids(vault, "la factura") == []


async def test_vectors_are_cached_by_content(open_vault, model, tmp_path):
    async with open_vault() as vault:
        await settled(vault)
    (tmp_path / "invoices.md").rename(tmp_path / "moved.md")
    add(tmp_path, "new", "Reload nginx")
    model.embedded.clear()
    async with open_vault() as vault:
        await settled(vault)
        assert model.embedded == ["Reload nginx. "]
        assert await ids(vault, "la factura") == ["moved"]


async def test_a_failed_load_is_visible_and_leaves_search_as_usual(open_vault, monkeypatch):
    def load(name, folder):
        raise ValueError("no such model")

    monkeypatch.setattr(embeddings, "_load_model", load)
    async with open_vault() as vault:
        assert (await settled(vault)).startswith("failed: ValueError: no such model. Check")
        assert await ids(vault, "invoice") == ["invoices"]


async def test_it_is_off_without_a_model(open_vault):
    async with open_vault(None) as vault:
        assert await settled(vault) == "off"


@pytest.mark.real
async def test_a_real_model_recalls_by_meaning(open_vault, monkeypatch):
    load = embeddings._load_model
    monkeypatch.setattr(embeddings, "_load_model", lambda name, _: load(name, TOOLS / "models"))
    async with open_vault("Xenova/all-MiniLM-L6-v2") as vault:
        assert await settled(vault) == "ready"
        assert await ids(vault, "commit the login credentials to git") == ["passwords"]
        assert await ids(vault, "a recipe for mushroom risotto") == []


async def test_doctor_loads_the_model_and_says_why_it_cannot(app, home, model, monkeypatch):
    assert await check_semantic_model(app) == []
    write(home.path / "config.toml", '[lessons]\nembedding_model = "nobody/nothing"\n')
    assert [check.ok for check in await check_semantic_model(app)] == [True]

    def refuse(name, folder):
        raise OSError("the hub cannot be reached")

    monkeypatch.setattr(embeddings, "_load_model", refuse)
    [check] = await check_semantic_model(app)
    assert not check.ok and "nobody/nothing cannot be loaded" in check.detail
    assert "the hub cannot be reached" in check.detail
