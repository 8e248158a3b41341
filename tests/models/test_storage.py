import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import moodline
from moodline.models import FORMAT_VERSION

TEXTS = ["loving the new seats :)", "not good, waited forever 😡", "", "gate 4 at noon"]


@pytest.fixture
def saved(rows, tmp_path):
    moodline.classifier("fast", validate=False).fit(*rows).model_.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("variant", "steps"), [("nbsvm", ()), ("frequency", ()), ("nb_stopwords", ("stem", "negation"))]
)
def test_a_saved_model_answers_the_same_in_a_process_with_no_heavy_library(rows, tmp_path, variant, steps):
    model = moodline.classifier(variant, steps_on=steps).fit(*rows).model_
    model.save(tmp_path / "model")
    program = f"""
import json, sys, moodline
answers = moodline.load("model").predict_proba({TEXTS!a}).tolist()
unwanted = {{"sklearn", "Stemmer", "pandas", "mlflow", "prefect"}}
print(json.dumps([answers, sorted(set(sys.modules) & unwanted)]))
"""
    answers, heavy = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert (answers, heavy) == (model.predict_proba(TEXTS).tolist(), [])
    assert sum(file.stat().st_size for file in (tmp_path / "model").iterdir()) == pytest.approx(
        model.stored_bytes, abs=5000
    )


@pytest.mark.parametrize("name", ["model.json", "arrays.npz"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"ne", b"no"),
        lambda _: b"",
    ],
)
def test_a_damaged_file_is_refused(saved, name, damage):
    (saved / name).write_bytes(damage((saved / name).read_bytes()))
    with pytest.raises(moodline.MoodlineError, match="damaged"):
        moodline.load(saved)


def test_a_newer_format_is_refused(saved):
    (saved / "model.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(moodline.MoodlineError, match="upgrade moodline"):
        moodline.load(saved)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(moodline.MoodlineError, match="holds no moodline model"):
        moodline.load(tmp_path)


def test_low_confidence_is_unsure(saved):
    model = moodline.load(saved)
    plain = model.classify(TEXTS)
    cautious = model.classify(TEXTS, min_confidence=float(np.median(plain.confidence)))
    assert (
        cautious.labels.tolist()
        == np.where(plain.confidence < np.median(plain.confidence), "unsure", plain.labels).tolist()
    )


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_each_format_still_gives_the_answers_that_it_gave_when_it_was_stored(version):
    folder = Path(__file__).with_name(f"format-{version}")
    texts, topics, expected = zip(*json.loads((folder / "answers.json").read_bytes()), strict=True)
    assert moodline.load(folder).predict_proba(texts, topics) == pytest.approx(np.array(expected), abs=1e-5)
