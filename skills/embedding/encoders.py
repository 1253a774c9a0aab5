"""Texts in, unit vectors out: on this machine, or from an OpenAI-compatible endpoint."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from skills.batches import batches

Vectors = NDArray[np.float32]


class EmbeddingUnavailable(Exception):
    """The message says why, and holds no secret."""


class Encoder(Protocol):
    def embed(self, texts: Sequence[str], *, hurry: bool = False, padded: bool = False) -> Vectors:
        """With `hurry`, a customer is waiting: better to fail soon than to succeed late.

        With `padded`, a few texts take one pass, and all but the longest may come out a hair
        away from the vectors that they would get alone.
        """


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    if (pieces := folder / "sentencepiece.model").exists():
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_proto=pieces.read_bytes())
        longest = int((folder / "longest").read_text())
        # XLM-RoBERTa's numbering: <s>, <pad>, </s> and <unk>, then each piece one place on.
        return lambda text: [
            0,
            *(n + 1 if n else 3 for n in processor.encode(text)[: longest - 2]),
            2,
        ]
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return lambda text: list(tokenizer.encode(text).ids)


class LocalEncoder:
    def __init__(self, folder: Path) -> None:
        import ctranslate2

        self._ids_of = _tokenizer(folder)
        # One lane more than indexing fills, so that a search never queues behind it.
        self._encoder = ctranslate2.Encoder(
            str(folder), compute_type="int8", inter_threads=3, intra_threads=1
        )
        self._first_token_only = (folder / "pooling").read_text() == "first"

    def embed(self, texts: Sequence[str], *, hurry: bool = False, padded: bool = False) -> Vectors:
        ids = [self._ids_of(text[:2000]) for text in texts]
        if padded or len(ids) == 1:
            return self._pooled(ids)
        # Only texts of one length share a batch. Padding would shift the int8 rounding, and a text
        # would get another vector in company than alone.
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        alike = (list(group) for _length, group in groupby((ids[row] for row in order), len))
        with ThreadPoolExecutor(2) as lanes:
            pooled = lanes.map(self._pooled, (b for group in alike for b in batches(group, 32)))
            return np.concatenate(list(pooled))[np.argsort(order)]

    def _pooled(self, ids: Sequence[list[int]]) -> Vectors:
        states = np.asarray(self._encoder.forward_batch(ids).last_hidden_state)
        ends = [1 if self._first_token_only else len(tokens) for tokens in ids]
        return unit(np.array([each[:end].mean(0) for each, end in zip(states, ends, strict=True)]))


class RemoteEncoder:
    def __init__(self, *, model: str, base_url: str, api_key: str) -> None:
        import openai

        self._model = model
        self._patient = openai.OpenAI(base_url=base_url, api_key=api_key or "none", timeout=60)
        self._hurried = self._patient.with_options(timeout=3, max_retries=0)

    def embed(self, texts: Sequence[str], *, hurry: bool = False, padded: bool = False) -> Vectors:
        import openai

        client = self._hurried if hurry else self._patient
        rows: list[list[float]] = []
        try:
            # Small enough for every provider's limits on inputs and tokens.
            for batch in batches([text[:1000] or " " for text in texts], 32):
                reply = client.embeddings.create(
                    model=self._model, input=list(batch), encoding_format="float"
                )
                by_index = {item.index: item.embedding for item in reply.data}
                rows += [by_index[index] for index in range(len(batch))]
            vectors = np.array(rows, np.float32)
        except openai.APIStatusError as error:
            raise EmbeddingUnavailable(f"the endpoint answered HTTP {error.status_code}") from None
        except openai.APIError:
            raise EmbeddingUnavailable("the endpoint cannot be reached") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise EmbeddingUnavailable("the endpoint's reply holds no embeddings")
        return unit(vectors)
