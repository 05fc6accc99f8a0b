"""A keyword search over the user's own documents."""

import hashlib
import re
import threading
import unicodedata
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import PositiveInt

from debate.components.base import ConfigPath, Operational
from debate.components.tool import Tool
from debate.errors import UsageError
from debate.media.text import text_pieces
from debate.util.decoding import read_text

SUFFIXES = (".txt", ".md", ".rst")
PASSAGE_CHARACTERS = 1_000
MAX_BYTES = 50 * 2**20

# Thai, Lao, Japanese and Chinese have no spaces, so each character is a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_indexing = threading.Lock()


class Search(Tool):
    """Finds the passages of your documents that best match a query, by BM25."""

    timeout: ClassVar[float | None] = None
    """The first search builds the index, and must not be stored as a failure for that."""

    documents: Operational[ConfigPath]
    """A text file, or a folder of them. A run knows them by their content, so they may move."""
    results: PositiveInt = 3

    def run(self, query: str) -> str:
        """Search the reference documents by keywords, and get the best passages to quote from."""
        with _indexing:
            passages, index = self._index
        scores = index.get_scores_from_ids(index.get_tokens_ids(_words(query)))
        best = (-scores).argsort(kind="stable")[: self.results]
        return "\n\n".join(passages[n] for n in best if scores[n] > 0) or "Nothing was found."

    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def _files(self) -> dict[str, Path]:
        """Each document by the name that the model is told."""
        root = self.documents
        if root.is_file() and root.suffix.lower() in SUFFIXES:
            files = {root.name: root}
        else:
            named = {path.relative_to(root).as_posix(): path for path in sorted(root.rglob("*"))}
            files = {
                name: path
                for name, path in named.items()
                if path.suffix.lower() in SUFFIXES and path.is_file() and "/." not in f"/{name}"
            }
        if not files:
            raise UsageError(
                f"The tool 'search' finds no {', '.join(SUFFIXES)} file at {root}. Name a file or "
                "a folder under `documents`, and save other formats as text."
            )
        if sum(path.stat().st_size for path in files.values()) > MAX_BYTES:
            raise UsageError(
                f"The documents at {root} are over the limit of {MAX_BYTES >> 20} MB. "
                "Name fewer, or write a tool that asks your own search service."
            )
        return files

    @cached_property
    def _fingerprint(self) -> str:
        whole = hashlib.sha256()
        for name, path in self._files.items():
            whole.update(ascii([name, read_text(path)]).encode())
        return whole.hexdigest()[:16]

    @cached_property
    def _index(self) -> tuple[list[str], Any]:
        import bm25s

        passages = [
            f"[{name}]\n{piece}"
            for name, path in self._files.items()
            for piece in text_pieces(read_text(path).strip(), PASSAGE_CHARACTERS)
        ]
        # Numbers in place of words keep a large index small.
        vocabulary: dict[str, int] = {}
        numbered = [
            [vocabulary.setdefault(word, len(vocabulary)) for word in _words(passage)]
            for passage in passages
        ]
        index = bm25s.BM25()
        index.index((numbered, vocabulary), show_progress=False)
        return passages, index


def _words(text: str) -> list[str]:
    """Split a text into words, without their case and accents."""
    return _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())))
