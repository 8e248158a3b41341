"""Fine-tunes a pretrained encoder with torch."""

import hashlib
import time
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils import clip_grad_norm_
from torch.nn.utils.rnn import pad_sequence

from moodline.data.folds import Rows
from moodline.kernels.parallel import cores
from moodline.models.progress import Progress
from moodline.models.training_data import TrainingData
from moodline.models.transformer import checkpoint, pretrained
from moodline.models.transformer.conversion import to_onnx
from moodline.models.transformer.network import Network
from moodline.models.transformer.schedule import Schedule, rate_factor
from moodline.models.transformer.scorer import TransformerScorer
from moodline.models.transformer.tokenizer import TweetTokenizer, clean_texts
from moodline.text import Steps

SECONDS_BETWEEN_CHECKPOINTS = 120.0
# The head starts untrained, so it needs a higher rate than the encoder.
_HEAD_LEARNING_RATE = 1e-3
_TEXTS_AT_ONCE = 20_000
# Exporting takes seconds, and finding that ONNX cannot run an encoder should not take hours.
_MIN_ROWS_FOR_TRIAL_EXPORT = 5_000


def fine_tune(name: str, steps: Steps, data: TrainingData, rows: Rows) -> TransformerScorer:
    """Fine-tune the named encoder on some rows, resuming from any checkpoint of the same work."""
    body, tokenizer, digest = pretrained.load(name)
    class_weights, data = data.class_weights, data.take(rows)
    schedule = Schedule.default(len(data), body.config.hidden_size, body.config.num_hidden_layers)
    tokens = _tokenise(tokenizer, texts := clean_texts(data.batch.texts, steps))
    # Only the weights' ratios count, since the optimiser chooses the size of a step.
    weights = class_weights[data.labels] * (1 if data.weights is None else data.weights / data.weights.mean())
    key = hashlib.sha256(repr((digest, schedule, data.seed)).encode())
    for array in (np.concatenate(tokens), data.labels, weights):
        key.update(array.tobytes())
    path = data.checkpoints.path(f"{key.hexdigest()[:32]}.safetensors") if data.checkpoints else None

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    torch.set_num_threads(cores())
    network = Network(body, len(data.classes))
    if len(data) >= _MIN_ROWS_FOR_TRIAL_EXPORT:
        to_onnx(network, tokenizer)
    # It stays in evaluation mode: dropout is slow on a CPU, and a checkpoint would need its random state.
    network.to(device).eval()
    data.log_progress(
        f"Fine-tuning {name} on {len(data):,} rows, on the {'CPU' if device.type == 'cpu' else 'GPU'}."
    )
    _train(network, data, tokens, weights, schedule, path)
    return TransformerScorer(tokenizer, to_onnx(network, tokenizer, texts), steps)


def _train(
    network: Network,
    data: TrainingData,
    tokens: list[NDArray],
    weights: NDArray,
    schedule: Schedule,
    path: Path | None,
) -> None:
    rates = (schedule.learning_rate, _HEAD_LEARNING_RATE)
    groups = [{"params": part.parameters()} for part in (network.body, network.head)]
    optimiser = torch.optim.AdamW(groups, fused=True)
    batches, first = schedule.batches(np.array(list(map(len, tokens))), data.seed), 0
    if path and path.exists():
        first = checkpoint.restore(path, network, optimiser)
        resuming = f"Resuming from step {first:,} of {len(batches):,}."
        data.log_progress(resuming if first else "The checkpoint is damaged: starting again.")
    progress = Progress(data.log_progress, "Fine-tuning: step", len(batches), first)
    saved_at = time.monotonic()
    for step, rows in enumerate(batches[first:], first):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * rate_factor(step, len(batches))
        losses = _losses(network, [tokens[row] for row in rows], data.labels[rows], len(data.classes))
        (losses @ losses.new_tensor(weights[rows]) / schedule.batch_size).backward()
        clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        optimiser.zero_grad()
        if path and (step + 1 == len(batches) or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS):
            checkpoint.save(path, network, optimiser, step + 1)
            saved_at = time.monotonic()
        progress.reached(step + 1)


def _losses(network: Network, tokens: list[NDArray], labels: NDArray, classes: int) -> Tensor:
    device = network.head.weight.device
    padded = pad_sequence([torch.from_numpy(row) for row in tokens], True, -1).to(device, torch.int64)
    mask = padded >= 0
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        outputs, _ = network(padded.where(mask, network.body.config.pad_token_id or 0), mask)
    targets = torch.tensor(labels, dtype=torch.int64, device=device)
    return cross_entropy(pad(outputs, (classes - outputs.shape[1], 0)), targets, reduction="none")


def _has_bfloat16(device: torch.device) -> bool:
    """Return whether the device supports bfloat16 natively. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def _tokenise(tokenizer: TweetTokenizer, texts: list[str]) -> list[NDArray[np.int32]]:
    chunks = (texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(texts), _TEXTS_AT_ONCE))
    return [np.array(row, np.int32) for chunk in chunks for row in tokenizer(chunk)]
