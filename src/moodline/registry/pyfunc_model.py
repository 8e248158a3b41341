"""The model as MLflow runs it. This file is copied into each registered model and loaded from there."""

import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

_TEXT_COLUMN = re.compile(
    r"^\d+$|(text|tweet|content|message|body|comment|review|sentence|post|input)s?\W*$", re.IGNORECASE
)


class Sentiment(PythonModel):
    # MLflow would check an annotated input text by text. The signature checks the column once.
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        # An installed moodline has its kernels compiled already, and must not be hidden by our partial copy.
        if find_spec("moodline") is None:
            sys.path.append(str(Path(__file__).with_name("library")))
        from moodline.models import Model

        self.model = Model.load(Path(__file__).with_name("predictor"))

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
        # MLflow passes on only a table's first column, and ids or dates must not be labelled in silence.
        if not _TEXT_COLUMN.search(name := str(model_input.columns[0])):
            raise ValueError(f"The first column is {name!r}: put the texts first, in a column named text.")
        topics = list((params or {}).get("topics", []))
        positions, confidence, probabilities = self.model.choose(
            model_input, topics[0] if len(topics) == 1 else topics or None
        )
        columns = {f"probability_{label}": probabilities[:, i] for i, label in enumerate(self.model.classes)}
        answers = {
            "label": pd.array(self.model.answers, dtype="str").take(positions),
            "confidence": confidence,
        }
        table = pd.DataFrame(answers | columns, index=model_input.index, copy=False)
        # MLflow's server would write a blank text's NaN as it is, which is not JSON.
        return table.astype(object).where(table.notna(), None) if np.isnan(confidence).any() else table


set_model(Sentiment())
