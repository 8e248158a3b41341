"""Loads a pretrained encoder from the Hugging Face Hub or a folder. None of its code is run."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from moodline.config.credentials import without_credentials
from moodline.errors import MoodlineError, TransientError
from moodline.models.base_model import path_problem
from moodline.models.transformer import hub
from moodline.models.transformer.tokenizer import MAX_TOKENS, TweetTokenizer

MAX_PARAMETERS = 500_000_000
"""An ONNX graph holds at most 2 GB."""


class Pretrained(NamedTuple):
    body: Any
    """The transformer, without any head."""
    tokenizer: TweetTokenizer
    digest: str


def load(name: str) -> Pretrained:
    from transformers import AutoModel

    with quietly_loading(name) as source:
        config = load_config(source)
        hub.download_weights(source)
        # Only the pooler, which goes unused, may be missing.
        body = load_weights(AutoModel, source, config, optional=("pooler.",))
        own = load_tokenizer(source)
        tokenizer = TweetTokenizer.wrapping(own.backend_tokenizer, own.unk_token_id)
        path = config_file(source)
    digest = hashlib.sha256(tokenizer.to_json().encode())
    for file in (path, *sorted(path.parent.glob("*.safetensors"))):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return Pretrained(body, tokenizer, digest.hexdigest())


def config_file(source: str) -> Path:
    from transformers.utils import cached_file

    return Path(str(cached_file(source, "config.json")))


def load_config(source: str) -> Any:
    """Load a model's configuration, and refuse any model but a text encoder."""
    from transformers import AutoConfig
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES as MASKED_MODELS

    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if getattr(config, "is_encoder_decoder", False) or config.model_type not in MASKED_MODELS:
        raise MoodlineError(
            f"{source} is a {config.model_type} model: choose a text encoder, such as a BERT."
        )
    if (limit := getattr(config, "max_position_embeddings", MAX_TOKENS)) < MAX_TOKENS:
        raise MoodlineError(f"{source} reads at most {limit} tokens: choose a model that reads {MAX_TOKENS}.")
    return config


def load_weights(
    kind: Any, source: str, config: Any, *, safetensors: bool = True, optional: tuple[str, ...] = ()
) -> Any:
    """Load a model as one of the library's `Auto` classes. Weights that start as `optional` may be absent."""
    import torch

    body, loaded = kind.from_pretrained(
        source,
        config=config,
        use_safetensors=safetensors,
        weights_only=True,
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
        dtype=torch.float32,
        # On texts this short, plain attention trains twice as fast on a CPU as the fused kind.
        attn_implementation="eager",
    )
    # The library fills gaps with random numbers.
    if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith(optional)):
        raise ValueError(f"its weights lack {missing[0]}")
    if mismatched := sorted(key for key, *_ in loaded["mismatched_keys"]):
        raise ValueError(f"its {mismatched[0]} has another size than config.json says")
    if (size := body.num_parameters()) > MAX_PARAMETERS:
        raise MoodlineError(f"{source} has {size:,} parameters: choose one with {MAX_PARAMETERS:,} at most.")
    return body


def load_tokenizer(source: str) -> Any:
    from transformers import AutoTokenizer

    cached = hub.download_tokenizer(source)
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False, local_files_only=cached)
    # With no files to read, the library makes up a tokenizer that knows no word.
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer.json")
    return tokenizer


@contextmanager
def quietly_loading(name: str, kind: str = "encoder") -> Iterator[str]:
    """Yield the name with `~` expanded. Turn errors into sentences, and hide warnings of unused weights."""
    from safetensors import SafetensorError
    from transformers.utils import logging as library_log

    verbosity = library_log.get_verbosity()
    library_log.set_verbosity_error()
    library_log.disable_progress_bar()
    # Otherwise the library asks the Hub to open a pull request on any model that has no safetensors.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    try:
        if problem := path_problem(name):
            raise ValueError(problem)
        yield os.path.expanduser(name)  # noqa: PTH111 - `Path` would drop a leading ./
    except MoodlineError:
        raise
    except Exception as error:
        if outage := hub.outage_behind(error):
            raise TransientError(
                f"The Hugging Face Hub is not answering ({_first_line(outage)}), so {name} cannot be"
                f" downloaded: check the connection, or give a folder that holds the {kind}."
            ) from None
        if not isinstance(error, OSError | RuntimeError | ValueError | SafetensorError):
            raise
        raise MoodlineError(
            f"The {kind} {name} cannot be loaded ({_first_line(error)}): give a name on the Hugging Face"
            " Hub, or a folder that `save_pretrained` wrote, with the model and its tokenizer."
        ) from error
    finally:
        library_log.set_verbosity(verbosity)


def _first_line(error: BaseException) -> str:
    return without_credentials(str(error)).strip().partition("\n")[0].rstrip(".") or type(error).__name__
