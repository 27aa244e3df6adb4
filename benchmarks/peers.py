"""Other systems' search over one conversation. Each gives a function from a question to turn ids."""

import contextlib
import os
import tempfile

import bm25s
import Stemmer

from mnemolog.workers.encoding import encoders


def _line(turn):
    return f"{turn['speaker']}: {turn['text']}"


def bm25(turns, k):
    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    index = bm25s.BM25()
    index.index(bm25s.tokenize(list(map(_line, turns)), **options), show_progress=False)

    def search(question):
        cue = bm25s.tokenize(question["question"], **options)
        rows, _ = index.retrieve(cue, k=min(k, len(turns)), show_progress=False)
        return [turns[row]["id"] for row in rows[0]]

    return search


class _MiniLM:
    """Mnemolog's default model, in the shape of a mem0 embedder."""

    def embed(self, text, memory_action=None):
        return self.embed_batch([text])[0]

    def embed_batch(self, texts, memory_action=None):
        return encoders.of_store(None).model.encode(texts).tolist()


@contextlib.contextmanager
def mem0(turns, k):
    """With `infer=False`, which stores turns as they are, and Qdrant in a local folder."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
        from mem0 import Memory

        # It insists on building these two clients. Neither is ever called.
        unused = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": "http://127.0.0.1"}}
        store = {"provider": "qdrant", "config": {"path": f"{folder}/qdrant", "embedding_model_dims": 384}}
        memory = Memory.from_config(
            {"llm": unused, "embedder": unused, "vector_store": store, "history_db_path": f"{folder}/log.db"}
        )
        memory.embedding_model = _MiniLM()
        for turn in turns:
            memory.add(_line(turn), user_id="user", metadata={"turn": turn["id"]}, infer=False)

        def search(question):
            found = memory.search(question["question"], filters={"user_id": "user"}, top_k=k, threshold=0.0)
            return [result["metadata"]["turn"] for result in found["results"]]

        try:
            yield search
        finally:
            memory.vector_store.client.close()
