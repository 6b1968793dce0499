"""Texts to unit vectors, through sentence-transformers."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icdesk.db.errors import IcdeskError
from icdesk.db.vectors import VectorCache
from icdesk.engine.files.databases import refuse_database
from icdesk.engine.models.encoders.hub import model_folder
from icdesk.engine.runtime.progress import Progress, silent
from icdesk.engine.runtime.settings import cache_folder

Vectors = NDArray[np.float32]

_TEXTS_A_COMMIT = 1024
_TOKENS_A_BATCH = {"cpu": 1536, "cuda": 32768}


class Encoder:
    """Loads its model only when it meets a text that the cache lacks."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._folder = model_folder(name)
        self.fingerprint = self._fingerprint()
        self._cache = VectorCache(cache_folder() / "vectors" / f"{self.fingerprint}.sqlite")

    def encode(
        self, texts: Sequence[str], progress: Progress = silent, stage: str = "encoding"
    ) -> Vectors:
        """Vectors by way of the cache on disk, so never for the text of a note."""
        known = self._cache.get(texts)
        missing = sorted({text for text in texts if text not in known}, key=len)
        # Counted in characters: time follows length, and the short texts come first.
        done, total = 0, sum(map(len, missing))
        for start in range(0, len(missing), _TEXTS_A_COMMIT):
            chunk = missing[start : start + _TEXTS_A_COMMIT]
            vectors = self.encode_private(chunk).astype(np.float16)
            fresh = {text: vector.tobytes() for text, vector in zip(chunk, vectors, strict=True)}
            self._cache.put(fresh)
            known |= fresh
            done += sum(map(len, chunk))
            progress(stage, done, total)
        flat = np.frombuffer(b"".join(known[text] for text in texts), np.float16)
        return flat.astype(np.float32).reshape(len(texts), -1 if texts else 0)

    def encode_private(self, texts: Sequence[str]) -> Vectors:
        """Vectors that are written nowhere."""
        model = self._model
        lengths = [len(ids) for ids in model.tokenizer(list(texts), truncation=True)["input_ids"]]
        order = np.argsort(lengths, kind="stable")
        budget = _TOKENS_A_BATCH.get(model.device.type, _TOKENS_A_BATCH["cpu"])
        # Batches of one length in tokens waste nothing on padding.
        batches: list[list[str]] = [[]]
        for index in order:
            if batches[-1] and (len(batches[-1]) + 1) * lengths[index] > budget:
                batches.append([])
            batches[-1].append(texts[index])
        parts = [
            model.encode(batch, batch_size=len(batch), normalize_embeddings=True)
            for batch in batches
        ]
        vectors: Vectors = np.concatenate(parts).astype(np.float32)[np.argsort(order)]
        return vectors

    @cached_property
    def _model(self) -> Any:
        import torch
        from sentence_transformers import SentenceTransformer

        try:
            model = SentenceTransformer(str(self._folder), local_files_only=True)
        except Exception as error:  # Each file format fails in its own way.
            raise IcdeskError(
                f"{self.name!r} does not load as a sentence encoder ({type(error).__name__}). "
                f"Name another with --encoder, or delete {self._folder} to fetch it again."
            ) from error
        # bf16 leaves the vectors as they are, but is slower than fp32 where it is emulated.
        if model.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
            model.to(torch.bfloat16)
        return model

    def _fingerprint(self) -> str:
        """From the files' content, so that a changed model never meets the old one's vectors."""
        digest = hashlib.sha256()
        for path in sorted(self._folder.rglob("*")):
            if path.suffix in (".safetensors", ".bin") or path.name.endswith("config.json"):
                refuse_database(path)
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]
