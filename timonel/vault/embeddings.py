"""Recall by meaning, for the `semantic` extra. Cheap to import: its libraries load in the background."""

import json
import threading
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from timonel.util.errors import describe
from timonel.util.scrub import scrub
from timonel.util.text import digest, one_line
from timonel.vault.cache_file import load_parts, save_parts
from timonel.vault.note import Note

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# A repository that fastembed does not list is taken to be laid out as sentence-transformers exports one.
_CUSTOM_MODEL_FILE = "onnx/model.onnx"
MAX_CHARACTERS = 1_000
_NEAREST = 50
_BATCH = 8
_SAVE_EVERY = 500
_CLOSING_SECONDS = 1


def chosen_model(configured: str | None) -> str | None:
    """None when recall goes by words alone."""
    if configured is not None or not find_spec("fastembed"):
        return configured or None
    return DEFAULT_MODEL


class Embeddings:
    """One thread loads the model and embeds the notes. Meanwhile a note is found by its words alone."""

    def __init__(self, model_name: str, cache: Path, vault_folder: Path) -> None:
        self.state = "not loaded"
        self._name, self._cache = model_name, cache
        self._cache_file = cache / f"vectors-{digest(model_name, str(vault_folder))[:16]}.bin"
        self._model: Any = None
        self._notes: Mapping[int, Note] = {}
        self._keys: dict[int, str] = {}
        self._vectors: dict[str, Any] = {}
        self._table: tuple[list[int], Any] = [], None
        self._unsaved = 0
        self._wake, self._stopping, self._changing_state = threading.Event(), False, threading.Lock()
        # A daemon, because a download cannot be interrupted and must not hold up the exit.
        self._thread = threading.Thread(target=self._run, name="timonel-embeddings", daemon=True)

    def follow(self, notes: Mapping[int, Note]) -> None:
        with self._changing_state:
            self._notes = notes
            self._wake.set()
            if self.state == "ready":
                self.state = "indexing"
            elif self.state == "not loaded":
                self.state = "loading"
                self._thread.start()

    def nearest(self, text: str, allowed: Callable[[int], bool]) -> dict[int, float]:
        """The similarity of the closest rows, best first."""
        rows, matrix = self._table
        if not rows:
            return {}
        try:
            similarities = matrix @ self._embed([text[:MAX_CHARACTERS]])[0]
        except Exception as error:
            self._fail(error)
            return {}
        found: dict[int, float] = {}
        for place in (-similarities).argsort():
            if allowed(rows[place]):
                found[rows[place]] = float(similarities[place])
                if len(found) == _NEAREST:
                    break
        return found

    def close(self) -> None:
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        try:
            self._model = _load_model(self._name, self._cache / "models")
            self._load_vectors()
            self.state = "indexing"
            while self._wake.wait() and not self._stopping:
                self._wake.clear()
                self._catch_up(self._notes)
        except Exception as error:  # whatever went wrong, search by words must go on
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._table, self._stopping = ([], None), True
        remedy = f"Check `embedding_model` and the network, or delete {self._cache / 'models'} and restart."
        if isinstance(error, ImportError):
            remedy = "Install timonel[semantic]."
        self.state = f"failed: {one_line(scrub(describe(error)), 300).rstrip('.')}. {remedy}"

    def _catch_up(self, notes: Mapping[int, Note]) -> None:
        import numpy

        # An edited note gets a new row.
        keys = self._keys = {row: self._keys.get(row) or digest(_text(note)) for row, note in notes.items()}
        self._vectors = {key: self._vectors[key] for key in keys.values() if key in self._vectors}
        self._embed_notes({key: _text(notes[row]) for row, key in keys.items() if key not in self._vectors})
        with self._changing_state:
            if not self._stopping:
                self._table = list(keys), numpy.array([self._vectors[key] for key in keys.values()])
                self.state = "indexing" if self._wake.is_set() else "ready"

    def _embed_notes(self, texts: dict[str, str]) -> None:
        keys = sorted(texts, key=lambda key: len(texts[key]))  # a batch is padded to its longest text
        for start in range(0, len(keys), _BATCH):
            if self._stopping:
                break
            batch = keys[start : start + _BATCH]
            self._vectors.update(zip(batch, self._embed([texts[key] for key in batch]), strict=True))
            self._unsaved += len(batch)
            if self._unsaved >= _SAVE_EVERY:
                self._save_vectors()
        if self._unsaved:
            self._save_vectors()

    def _embed(self, texts: list[str]) -> Any:
        import numpy

        encodable = [text.encode(errors="replace").decode() for text in texts]
        vectors = numpy.array(list(self._model.embed(encodable)), dtype="float32")
        return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    def _load_vectors(self) -> None:
        import numpy

        if parts := load_parts(self._cache_file):
            keys = json.loads(parts[0])
            vectors = numpy.frombuffer(parts[1], dtype="float32").reshape(len(keys), -1)
            self._vectors = dict(zip(keys, vectors, strict=True))

    def _save_vectors(self) -> None:
        self._unsaved = 0
        content = b"".join(vector.tobytes() for vector in self._vectors.values())
        save_parts(self._cache_file, json.dumps(list(self._vectors)).encode(), content)


def _text(note: Note) -> str:
    return f"{note.title}. {note.body[:MAX_CHARACTERS]}"


def _load_model(name: str, folder: Path) -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name.lower() not in (model["model"].lower() for model in TextEmbedding.list_supported_models()):
        source = ModelSource(hf=name)
        # `dim` is only descriptive: the vectors' size is the model's own.
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 0, _CUSTOM_MODEL_FILE)
    return TextEmbedding(name, cache_dir=str(folder), threads=1)
