"""Finds, downloads and loads the encoder for a model id.

An id is a Hugging Face name, a folder, or `name@URL`. Vectors record it, so that a process can
go on asking the old model while the index is rebuilt with a new one.
"""

import logging
import subprocess
import sys
import threading
import time
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from django.conf import settings
from django.utils.text import slugify
from filelock import FileLock

from skills.embedding.encoders import (
    EmbeddingUnavailable,
    Encoder,
    LocalEncoder,
    RemoteEncoder,
    Vectors,
)

logger = logging.getLogger(__name__)

DOWNLOAD_RETRY_SECONDS = 300
RETRY_SECONDS = 5

_UNRELATED = (
    "what time does the museum close",
    "my printer is out of ink",
    "play some jazz",
    "how tall is Everest",
    "cancel my gym membership",
    "the soup needs more salt",
    "내일 비 오나요",
    "택배가 아직 안 왔어요",
    "강아지 사료 추천해 줘",
    "축구 경기 몇 시에 해",
)

_loading = threading.Lock()
_downloading = threading.Lock()
_failures: dict[str, tuple[float, str]] = {}  # model id -> (when to try again, why it failed)


def configured_model() -> str:
    name = settings.EMBEDDING_MODEL
    if settings.EMBEDDING_BASE_URL:
        return f"{name}@{settings.EMBEDDING_BASE_URL}"
    if name.lower() == "none":
        return ""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def _is_remote(model: str) -> bool:
    return "@http" in model


def folder_of(model: str) -> Path:
    label = f"{slugify(Path(model).name)}-{sha256(model.encode()).hexdigest()[:8]}"
    return settings.SKILLDESK_CACHE / "encoders" / label


def is_at_hand(model: str) -> bool:
    return not model or _is_remote(model) or folder_of(model).exists()


def failure(model: str) -> str:
    """Why this process last could not use the model, if it still cannot."""
    return _failures.get(model, (0, ""))[1]


def _refuse_if_resting(model: str) -> None:
    retry_at, reason = _failures.get(model, (0, ""))
    if time.monotonic() < retry_at:
        raise EmbeddingUnavailable(reason)


def _note_failure(model: str, reason: str, *, rest: float) -> None:
    if reason != failure(model):
        logger.warning("Routing is lexical: the embedding model is unavailable (%s).", reason)
    _failures[model] = (time.monotonic() + rest, reason)


def download(model: str) -> bool:
    """Wait until the model is on disk. False if it cannot be had."""
    if is_at_hand(model) or time.monotonic() < _failures.get(model, (0, ""))[0]:
        return is_at_hand(model)
    folder = folder_of(model)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                print(f"Fetching the embedding model {model}. This happens once.", file=sys.stderr)
                command = [sys.executable, "-P", str(Path(__file__).with_name("convert.py"))]
                subprocess.run([*command, model, folder], stdout=subprocess.PIPE, check=True)
    except subprocess.CalledProcessError as error:
        reason = error.stdout.decode().strip() or "the conversion was stopped"
        _note_failure(model, reason, rest=DOWNLOAD_RETRY_SECONDS)
    except OSError as error:
        _note_failure(model, f"SKILLDESK_CACHE: {error.strerror}", rest=DOWNLOAD_RETRY_SECONDS)
    return folder.exists()


def _download_in_background(model: str) -> None:
    def run() -> None:
        try:
            download(model)
        finally:
            _downloading.release()

    if _downloading.acquire(blocking=False):
        threading.Thread(target=run, name="model-download", daemon=True).start()


@lru_cache(maxsize=2)
def _encoder(model: str) -> Encoder:
    if not _is_remote(model):
        folder = folder_of(model)
        try:
            return LocalEncoder(folder)
        except Exception as error:  # `tokenizers` raises nothing narrower.
            raise EmbeddingUnavailable(f"{folder} cannot be loaded: {error}") from None
    name, _at, address = model.partition("@http")
    url = f"http{address}"
    # The key is for the configured endpoint; an earlier one must not be sent it.
    key = settings.EMBEDDING_API_KEY if url == settings.EMBEDDING_BASE_URL else ""
    return RemoteEncoder(model=name, base_url=url, api_key=key)


def _as_sentence(text: str) -> str:
    # Without a full stop, the default model puts much of Korean near one vector.
    return unicodedata.normalize("NFKC", text).strip().rstrip(".?! ") + "."


def embed(
    model: str,
    texts: Sequence[str],
    dimensions: int = 0,
    *,
    hurry: bool = False,
    padded: bool = False,
) -> Vectors:
    """Never waits for a download: it starts one and raises EmbeddingUnavailable.

    `dimensions` are the index's. The model behind an endpoint can be swapped under its name.
    """
    if not is_at_hand(model):
        _refuse_if_resting(model)
        _download_in_background(model)
        raise EmbeddingUnavailable("the model is downloading")
    if hurry:
        _refuse_if_resting(model)
    try:
        with _loading:
            encoder = _encoder(model)
        vectors = encoder.embed(list(map(_as_sentence, texts)), hurry=hurry, padded=padded)
        if dimensions not in (0, vectors.shape[1]):
            raise EmbeddingUnavailable(
                f"it now gives {vectors.shape[1]} dimensions and the index has {dimensions};"
                " name the new model in EMBEDDING_MODEL"
            )
    except EmbeddingUnavailable as error:
        _note_failure(model, str(error), rest=RETRY_SECONDS)
        raise
    _failures.pop(model, None)
    return vectors


def measure(model: str) -> tuple[int, float]:
    """The model's dimensions, and its mean cosine between texts with nothing in common."""
    vectors = embed(model, _UNRELATED)
    cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    return vectors.shape[1], min(float(cosines.mean()), 0.95)
