"""Each stage through `.fn`, with no server."""

import weakref
from dataclasses import replace

import numpy as np
import pytest

from moodline import MoodlineError
from moodline.data.corrections import Corrections
from moodline.models.linear.vocabulary import Vocabulary
from moodline.pipeline.reading import PreparedData
from moodline.registry.runs import start_run
from moodline.settings import Settings
from moodline.tasks.evaluate import evaluate
from moodline.tasks.ingest import ingest, sample_and_split, validate_rows, validate_split
from moodline.tasks.log import log_and_register
from moodline.tasks.promote import load_cases, promote
from moodline.tasks.train import build_features, preprocess
from moodline.training.selection import select_model
from tests.registry.training import load_champion

SETTINGS = Settings(variants=("afinn", "svm", "logreg", "fast"))


@pytest.fixture
def inputs(tmp_path):
    return ingest.fn(SETTINGS, tmp_path)


@pytest.fixture
def dataset(inputs):
    return inputs.source


@pytest.fixture
def split(inputs):
    return sample_and_split.fn(inputs, SETTINGS)


def outcome_of(split):
    data = preprocess.fn(split, SETTINGS)
    return evaluate.fn(select_model(data, build_features.fn(data, SETTINGS)), split, SETTINGS)


def test_ingest_writes_what_it_set_aside(dataset, tmp_path):
    lines = (tmp_path / "quarantine.csv").read_text().splitlines()
    assert (lines[0].replace('"', ""), len(lines) - 1) == (
        "file,line,reason,content",
        dataset.counts["quarantined"],
    )


def test_a_critical_failure_stops_the_run_and_leaves_data_docs(inputs, dataset, tmp_path):
    with pytest.raises(MoodlineError):
        validate_rows.fn(tmp_path, inputs._replace(source=replace(dataset, rows=dataset.rows[:5])), SETTINGS)
    assert (tmp_path / "data-docs" / "index.html").exists()


def test_a_leak_across_the_split_stops_the_run(inputs, split, tmp_path):
    verdict = validate_rows.fn(tmp_path, inputs, SETTINGS)
    assert validate_split.fn(tmp_path, split, verdict).passed
    with pytest.raises(MoodlineError, match="repeat a training row"):
        validate_split.fn(tmp_path, replace(split, test=split.train), verdict)


def test_the_sample_is_split_four_to_one(inputs):
    split = sample_and_split.fn(inputs, replace(SETTINGS, sample=500))
    assert (len(split.train), len(split.test)) == (400, 100)


def test_variants_and_folds_with_the_same_features_count_them_once(split, monkeypatch):
    counted, fit = [], Vocabulary.fit
    monkeypatch.setattr(Vocabulary, "fit", lambda *arguments: counted.append(arguments[1]) or fit(*arguments))
    outcome_of(split)
    assert [ngrams.words for ngrams in counted] == [1, 3]


def test_test_rows_change_the_figures_and_nothing_else(split):
    honest = outcome_of(split)
    other = outcome_of(
        replace(split, test=replace(split.test, labels=np.roll(split.test.labels, 1)).take(np.arange(99)))
    )
    assert [(entry.name, entry.params) for entry in honest.leaderboard] == [
        (entry.name, entry.params) for entry in other.leaderboard
    ]
    assert np.array_equal(
        honest.model.predict_proba(split.test.texts), other.model.predict_proba(split.test.texts)
    )
    assert honest.final.accuracy.value > other.final.accuracy.high


@pytest.mark.usefixtures("prefect")  # The decision is sent as an event.
def test_the_winner_is_promoted_unless_it_misses_a_case(dataset, split):
    outcome, promoted = outcome_of(split), []
    for cases in ([("i love it", "negative")], []):
        with start_run("stages") as run:
            promoted.append(
                promote.fn(log_and_register.fn(run, outcome, dataset), outcome, cases, Corrections()).promoted
            )
    assert (promoted, load_champion("stages")[2]) == ([False, True], 2)


@pytest.mark.parametrize(
    ("line", "complaint"), [("so good,great", "'great'"), ("so, so good,positive", "Line 4")]
)
def test_a_mistake_among_the_cases_is_named(dataset, split, tmp_path, line, complaint):
    data = PreparedData(dataset, Corrections(), split, None)
    path = tmp_path / "cases.csv"
    path.write_text("text,label\nlove it all,positive\nhate it all,negative\n")
    assert load_cases.fn(data, Settings(cases=path)) == [
        ("love it all", "positive"),
        ("hate it all", "negative"),
    ]
    path.write_text(f"{path.read_text()}{line}\n")
    with pytest.raises(MoodlineError, match=complaint):
        load_cases.fn(data, Settings(cases=path))


def test_a_test_file_may_have_another_layout_and_a_single_row_of_a_class(tmp_path):
    rows = [(f"tweet about thing {n}", ("calm", "cross", "puzzled")[n % 3]) for n in range(90)]
    (tmp_path / "train.csv").write_text("".join(f"{label},{text},shop\n" for text, label in rows))
    tested = [row for row in rows if row[1] != "puzzled"] + [rows[2]]
    (tmp_path / "test.csv").write_text(
        "".join(f"{label},{n + 1000},{text}\n" for n, (text, label) in enumerate(tested))
    )
    files = {"source": tmp_path / "train.csv", "test": tmp_path / "test.csv"}
    test = ingest.fn(Settings(label="1", text="2", topic="3", **files), tmp_path).test
    assert [(row["text"], row["label"]) for row in test.rows.to_pylist()] == tested
    assert "topic" not in test.rows.column_names


def test_a_test_file_of_mostly_bad_lines_stops_the_run(tmp_path):
    lines = ["text,label", *(f"fine tweet {n},positive" for n in range(20)), *[",negative"] * 80]
    (tmp_path / "test.csv").write_text("\n".join(lines))
    with pytest.raises(MoodlineError, match=r"test\.csv: 80 of 100 lines are bad"):
        validate_rows.fn(tmp_path, ingest.fn(Settings(test=tmp_path / "test.csv"), tmp_path), SETTINGS)
    assert (tmp_path / "data-docs" / "index.html").exists()


def test_a_stray_row_of_a_third_class_only_warns(tmp_path):
    lines = [f"{('good', 'bad')[n % 2]} thing {n},{('positive', 'negative')[n % 2]}" for n in range(200)]
    (tmp_path / "easy.csv").write_text("\n".join(["text,label", *lines, "a thing,neutral"]))
    inputs = ingest.fn(Settings(source=tmp_path / "easy.csv"), tmp_path)
    split = sample_and_split.fn(inputs, SETTINGS)
    verdict = validate_split.fn(tmp_path, split, validate_rows.fn(tmp_path, inputs, SETTINGS))
    assert any("'neutral'" in warning for warning in verdict.warnings)
    outcome = outcome_of(split)
    assert outcome.model.predict(["good", "bad"]).tolist() == ["positive", "negative"]
    assert outcome.final.macro_f1.low < 0.99


def test_only_the_features_of_the_winner_and_of_fast_outlive_the_choice(split, monkeypatch):
    counted, fit = {}, Vocabulary.fit

    def watched(tokens, ngrams, *others):
        vocabulary, counts = fit(tokens, ngrams, *others)
        counted[ngrams.words, ngrams.cues] = weakref.ref(counts.columns)
        return vocabulary, counts

    monkeypatch.setattr(Vocabulary, "fit", watched)
    settings = replace(SETTINGS, variants=("nb", "svm_ngram", "fast", "nbsvm"))
    data = preprocess.fn(split, settings)
    winner = select_model(data, build_features.fn(data, settings)).winner.variant.ngrams
    alive = {name for name, counts in counted.items() if counts() is not None}
    assert (len(counted), alive) == (4, {(winner.words, winner.cues), (3, True)})
