"""A sentence-embedding model, run with ONNX Runtime."""

import hashlib
import importlib.util
import json
import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sleuth.errors import SleuthError

MAX_TOKENS = 64
Vectors = NDArray[np.float32]

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MULTILINGUAL_VOCABULARY = 100_000
"""English models know 30,000 to 50,000 tokens, and multilingual ones 120,000 or more."""
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CURE = "Set SLEUTH_EMBEDDING_MODEL to a hub name, or a folder with tokenizer.json and model.onnx."
NO_RUNTIME = (
    "ONNX Runtime is not installed, as it has no build for this system or this Python. To search "
    "by meaning too, install Sleuth with Python 3.13; SLEUTH_EMBEDDING_MODEL=none hides this note."
)


class EmbeddingError(SleuthError):
    pass


class Embedder:
    def __init__(self, folder: Path) -> None:
        weights = _weights_in(folder)
        if weights is None:
            raise EmbeddingError(f"{folder} holds no embedding model. {_CURE}")
        try:
            import onnxruntime
            from tokenizers import Tokenizer

            data = weights.read_bytes()
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.log_severity_level = 4
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(folder / _TOKENIZER).compile()
            pooling = folder / _POOLING
            self._first_token = pooling.is_file() and bool(
                json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
            )
        except Exception as error:  # both libraries raise bare exceptions
            raise EmbeddingError(
                f"Cannot load the embedding model in {folder} ({_first_line(error)}). "
                "Mend or remove that folder."
            ) from error
        self._inputs = {given.name for given in self._session.get_inputs()}
        self.is_multilingual = self._tokenizer.get_vocab_size() >= _MULTILINGUAL_VOCABULARY
        self.fingerprint = f"{hashlib.sha256(data).hexdigest()[:16]}-{MAX_TOKENS}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit vectors. Texts run singly: a quantised model's result varies with its batch."""
        try:
            with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
                return np.stack(list(pool.map(self._embed_one, texts)))
        except Exception as error:
            raise EmbeddingError(f"The embedding model failed ({_first_line(error)}).") from error

    def _embed_one(self, text: str) -> Vectors:
        kept = self._tokenizer.encode(text.encode(errors="replace").decode(), padding=None).ids
        ids = np.array([kept[:-1][: MAX_TOKENS - 1] + kept[-1:]], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        if output.ndim == 2:
            output = output[0] if self._first_token else output.mean(axis=0)
        vector: Vectors = (output / (np.linalg.norm(output) or 1)).astype(np.float32)
        return vector


def can_embed() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def model_folder(model: str, home: Path) -> Path:
    """The folder that the setting names. A hub model is downloaded on first use."""
    if not can_embed():
        raise EmbeddingError(NO_RUNTIME)
    if (given := Path(model).expanduser()).is_dir():
        return given
    if not _HUB_NAME.fullmatch(model):
        raise EmbeddingError(f"There is no embedding model at {model!r}. {_CURE}")
    folder = home / "models" / model.replace("/", "--")
    if _weights_in(folder) is None:
        _download(model, folder)
    return folder


def _weights_in(folder: Path) -> Path | None:
    if not (folder / _TOKENIZER).is_file():
        return None
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def _download(model: str, folder: Path) -> None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    def fetch(name: str) -> bool:
        try:
            hf_hub_download(model, name, local_dir=folder)
        except EntryNotFoundError as error:
            # Through a mirror, an absent file is reported as a failed connection caused by a 404.
            response = getattr(error, "response", getattr(error.__cause__, "response", None))
            if getattr(response, "status_code", None) == 404:
                return False
            raise
        return True

    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # A download retries for half a minute, which every command would wait through offline.
        get_hf_file_metadata(hf_hub_url(model, _TOKENIZER), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        fetch(_POOLING)
        # The weights come last, because their presence marks the folder as whole.
        whole = fetch(_TOKENIZER) and any(map(fetch, _WEIGHTS))
    except Exception as error:  # any failure of the network, the hub or the disk
        raise EmbeddingError(
            f"Cannot download the embedding model {model} ({type(error).__name__}). "
            f"Check the name and the network. {_CURE}"
        ) from error
    if not whole:
        raise EmbeddingError(f"{model} has no ONNX weights or no tokenizer.json. {_CURE}")


def _first_line(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0][:160]
