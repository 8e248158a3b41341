"""The encoder as torch trains it, and its translation to ONNX."""

import logging
import warnings
from typing import Any

import torch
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
            # A product of matrices would round differently for one text than for many.
            return (states.mean(1)[:, None] * self.head.weight).sum(2) + self.head.bias
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).float()

    def to_onnx(self, example: list[int]) -> Graph:
        """For batches without padding. `example` is the tokens of any text of a few words."""
        exporter_log = logging.getLogger("torch.onnx")
        exporter_log.setLevel(logging.ERROR)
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
        # The exporter notes the source line of each node, with this machine's paths.
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()
        return Graph(program.model_proto.SerializeToString())
