"""Finds a pretrained encoder, on the Hugging Face Hub or in a folder. None of its code or pickles is run."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from moodline.encoder.extras import require_for_training
from moodline.encoder.reading import Reader
from moodline.errors import MoodlineError

# An ONNX graph holds at most 2 GB.
MOST_PARAMETERS = 500_000_000


def identify(name: str) -> str:
    """A digest of the encoder's files. It fetches them, so that a wrong name is found before any training."""
    require_for_training()
    from transformers.utils import cached_file

    load(name)
    with _quietly_fetching(name):
        folder = Path(str(cached_file(_located(name), "config.json"))).parent
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.iterdir() if path.match("*.safetensors")):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def load(name: str) -> tuple[Any, Reader]:
    """The transformer without any head, and what reads texts for it."""
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    with _quietly_fetching(name):
        source = _located(name)
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if (
            getattr(config, "is_encoder_decoder", False)
            or config.model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES
        ):
            raise MoodlineError(
                f"{name} is a {config.model_type} model: choose a text encoder, such as a BERT or a RoBERTa."
            )
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise MoodlineError(f"{name} has no vocabulary: save the encoder's tokenizer beside it.")
        # On texts this short, plain attention trains twice as fast on a CPU as the fused kind.
        body = AutoModel.from_pretrained(
            source,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            attn_implementation="eager",
        )
        reader = Reader.around(tokenizer.backend_tokenizer, tokenizer.unk_token_id)
    if body.num_parameters() > MOST_PARAMETERS:
        raise MoodlineError(
            f"{name} has {body.num_parameters():,} parameters: choose one with {MOST_PARAMETERS:,} at most."
        )
    return body, reader


def _located(name: str) -> str:
    folder = Path(name).expanduser()
    return str(folder) if folder.is_dir() else name


@contextmanager
def _quietly_fetching(name: str) -> Iterator[None]:
    """Dropping the pretraining head is intended, so the library's warning about it is noise."""
    from safetensors import SafetensorError
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except MoodlineError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise MoodlineError(
            f"The encoder {name} cannot be loaded ({cause}): give a name on the Hugging Face Hub, or a folder"
            " with config.json, a tokenizer and safetensors weights."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
