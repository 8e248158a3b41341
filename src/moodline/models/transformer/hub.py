"""Downloads from the Hugging Face Hub, and tells a network outage from a wrong name.

Transformers takes a file that it fails to download for one that does not exist. It would then blame the
model, or build a tokenizer with the wrong settings, so the files are downloaded here first.
"""

from pathlib import Path

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = (
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "sentencepiece.bpe.model",
    "spm.model",
    "spiece.model",
)


def download_weights(source: str, file: str = "model.safetensors") -> bool:
    """Put a model's weights in the cache, unless `source` is a folder. Return whether it has that kind."""
    return _download(source, file) or _download(source, f"{file}.index.json")


def download_tokenizer(source: str) -> bool:
    """Put a model's tokenizer in the cache. Return whether it has a tokenizer.json, and so needs no more."""
    complete = _download(source, "tokenizer.json")
    for file in _TOKENIZER_SETTINGS + (() if complete else _VOCABULARIES):
        _download(source, file)
    return complete


def outage_behind(error: BaseException | None) -> BaseException | None:
    """Return the failure of the network or the Hub that led to an error, if there was one."""
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    while error is not None and not isinstance(error, OfflineModeIsEnabled):
        if isinstance(error, HfHubHTTPError):
            return error if error.response.status_code in _PASSING_STATUSES else None
        # By name, because the Hub's client raises the class of httpx or of httpx2, depending on its release.
        from_http_client = any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
        if from_http_client or isinstance(error, ConnectionError | TimeoutError):
            return error
        error = error.__cause__ or error.__context__
    return None


def _download(source: str, file: str) -> bool:
    """Return whether the model has the file. Any error but an outage is left for Transformers to explain."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(source).is_dir():
        return Path(source, file).exists()
    # The cache also knows which files a model lacks, so one that was loaded before needs no Hub.
    if (cached := try_to_load_from_cache(source, file)) is not None:
        return isinstance(cached, str)
    try:
        hf_hub_download(source, file)
    except Exception as error:
        if outage_behind(error):
            raise
        return False
    return True
