"""The model as MLflow runs it. This file is copied into each registered model and loaded from there."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel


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
        probabilities = self.model.predict_proba(model_input)
        best = probabilities.argmax(axis=1)
        columns = {f"probability_{label}": probabilities[:, i] for i, label in enumerate(self.model.classes)}
        answers = {
            "label": pd.array(self.model.classes, dtype="str").take(best),
            "confidence": probabilities[np.arange(len(best)), best],
        }
        return pd.DataFrame(answers | columns, index=model_input.index, copy=False)


set_model(Sentiment())
