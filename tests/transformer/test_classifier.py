"""A ready classifier answers as it does in Transformers, and gives embeddings in the same pass."""

import json
import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from moodline.errors import MoodlineError
from moodline.models.batch import Batch
from moodline.models.compose import WeightedSum
from moodline.models.transformer.classifier import load_classifier
from moodline.models.transformer.scorer import OnnxNetwork
from moodline.registry.bases import load_base

TEXTS = ["@ann_99 what a #GreatDay !", "late again 😭 http://t.co/", "so so"]


@pytest.fixture
def folder(ready, tmp_path, monkeypatch):
    """A copy to edit. Converting takes seconds, so the torch network stands in for the graph."""
    monkeypatch.setattr("moodline.models.transformer.conversion.to_onnx", lambda network, *_: network)
    return shutil.copytree(ready, tmp_path / "copy")


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return str(folder)


def test_scores_and_embeddings_are_those_of_transformers(adopted, ready):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    peer, read = (kind.from_pretrained(ready) for kind in (AutoModelForSequenceClassification, AutoTokenizer))
    results = [peer(**read(text, return_tensors="pt"), output_hidden_states=True) for text in TEXTS]
    scores = [each.logits[0].tolist() for each in results]
    embeddings = [each.hidden_states[-1][0].mean(0).tolist() for each in results]
    assert adopted.classes == ("positive", "neutral", "negative")
    np.testing.assert_allclose(adopted.decision_function(TEXTS), scores, atol=0.03)
    np.testing.assert_allclose(adopted.scorer.embeddings(Batch(TEXTS)), embeddings, atol=0.06)


@pytest.mark.parametrize("embeddings_first", [True, False])
def test_one_pass_gives_scores_and_embeddings_and_skips_repeats(adopted, monkeypatch, embeddings_first):
    seen, run = [], OnnxNetwork.__call__
    monkeypatch.setattr(
        OnnxNetwork, "__call__", lambda self, tokens: seen.extend(tokens) or run(self, tokens)
    )
    scorer, batch = WeightedSum([(2, adopted.scorer)]), Batch([*TEXTS, "SO  so"])
    scorer.embeddings(batch) if embeddings_first else batch.scores(scorer)
    taken = batch.take(np.array([3, 0])).without_topics()
    np.testing.assert_array_equal(scorer.embeddings(taken), scorer.embeddings(batch)[[2, 0]])
    np.testing.assert_array_equal(taken.scores(scorer), batch.scores(scorer)[[2, 0]])
    assert len(seen) == len(TEXTS)


def test_a_graph_with_one_output_has_no_embeddings(adopted):
    import onnx

    graph = onnx.load_from_string(adopted.scorer.network.content)
    del graph.graph.output[1]
    earlier = replace(adopted.scorer, network=OnnxNetwork(graph.SerializeToString()))
    assert earlier.embeddings(Batch(TEXTS)) is None
    np.testing.assert_array_equal(Batch(TEXTS).scores(earlier), Batch(TEXTS).scores(adopted.scorer))


def test_the_words_of_a_link_do_not_count_as_the_gate_demands(adopted):
    one, other = adopted.predict_proba(["see https://example.com/great-day", "see www.example.org/sad"])
    np.testing.assert_array_equal(one, other)


def test_cardiffs_models_get_uniform_handles_and_links(folder, adopted):
    source = configure(folder, _name_or_path="cardiffnlp/twitter-roberta-base")
    texts = ["@ann: see https://t.co/a or me@home"]
    expected = adopted.scorer.tokenizer(["@user see http or me@home"])
    assert load_classifier(source).scorer.tokenizer(texts) == expected != adopted.scorer.tokenizer(texts)


@pytest.mark.parametrize("labels", ["bad, so-so,good", "2=good,0=bad,LABEL_1=so-so"])
def test_unnamed_classes_take_their_names_from_labels(folder, labels):
    source = configure(folder, id2label={at: f"LABEL_{at}" for at in range(3)})
    with pytest.raises(MoodlineError, match=r"LABEL_0 means.*--labels"):
        load_classifier(source)
    assert load_classifier(source, labels).classes == ("bad", "so-so", "good")


def test_a_base_needs_no_names_for_its_classes(folder):
    source = configure(folder, id2label={at: f"LABEL_{at}" for at in range(3)})
    assert load_base(source).model.classes == ("label_0", "label_1", "label_2")


@pytest.mark.parametrize(
    ("changes", "labels", "complaint"),
    [
        ({}, "bad,good", "has 3 classes"),
        ({}, "neutral=positive", "a name of its own"),
        ({}, "3=good", "names '3'"),
        ({"architectures": ["BertForMaskedLM"]}, None, "not a sequence classifier"),
        ({"problem_type": "multi_label_classification"}, None, "several labels"),
        ({"id2label": dict(enumerate(("CONTRADICTION", "NEUTRAL", "ENTAILMENT")))}, None, "pairs of texts"),
        ({"id2label": {0: "bad", 1: "good"}}, None, "classifier.bias has another size"),
        ({"max_position_embeddings": 64}, None, "reads at most 64 tokens"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, None, "custom code"),
    ],
)
def test_mistakes_are_refused(folder, changes, labels, complaint):
    with pytest.raises(MoodlineError, match=complaint):
        load_classifier(configure(folder, **changes), labels)


def test_a_pickle_is_read_only_if_it_holds_nothing_but_weights(folder):
    import torch
    from safetensors.torch import load

    weights = load((folder / "model.safetensors").read_bytes())
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    loaded = load_classifier(str(folder)).scorer.network.body
    assert torch.equal(loaded.classifier.weight, weights["classifier.weight"])
    torch.save(weights | {"object": Fraction(1, 3)}, folder / "pytorch_model.bin")
    with pytest.raises(MoodlineError, match="holds more than weights"):
        load_classifier(str(folder))
