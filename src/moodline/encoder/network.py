"""The encoder as torch trains it, and its translation to ONNX."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from moodline.encoder.scoring import Graph


class Network(nn.Module):
    """A linear head on the mean of the tokens' states. Two classes need one output: the second's lead."""

    def __init__(self, body: Any, classes: int) -> None:
        super().__init__()
        self.body = body
        self.head = nn.Linear(body.config.hidden_size, 1 if classes == 2 else classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # Word embeddings are most of the weights, and each is seen too seldom to be improved.
        body.get_input_embeddings().requires_grad_(False)

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        states = self.body(input_ids=tokens, attention_mask=mask).last_hidden_state
        if mask is None:
            # In single precision, these sums would round differently for one text than for many.
            return (states.double().mean(1) @ self.head.weight.double().T).float() + self.head.bias
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).float()

    def to_onnx(self, example: list[int]) -> Graph:
        """For batches without padding. `example` is the tokens of any text of a few words."""
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                self.cpu().eval(),
                (torch.tensor([example] * 2),),
                input_names=["tokens"],
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},),
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        model = program.model_proto
        for node in model.graph.node:
            # The exporter notes each node's source line, with this machine's paths.
            node.ClearField("metadata_props")
        _store_in_half_precision(model.graph)
        return Graph(model.SerializeToString())


def _store_in_half_precision(graph: onnx.GraphProto) -> None:
    """Halves the file. ONNX Runtime widens the matrices once, as it loads them."""
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) == 2:
            name, halved = weights.name, numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(numpy_helper.from_array(halved, f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
