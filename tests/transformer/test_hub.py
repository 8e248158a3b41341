"""An outage of the Hugging Face Hub may pass, so it is retried. A wrong name is not."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from moodline.errors import MoodlineError, TransientError
from moodline.models.transformer.classifier import load_classifier
from moodline.models.transformer.variant import TransformerVariant

NAME = "someone/tiny"
HANG_UP, CUT_SHORT = "hang up", "cut short"


class Hub(BaseHTTPRequestHandler):
    """Serves the files of `server.folder`, except as `server.faults` says for the paths that end so."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        fault = next((fault for end, fault in self.server.faults.items() if path.endswith(end)), None)
        file = self.server.folder / path.rpartition("/")[2]
        if fault == HANG_UP:
            return
        if isinstance(fault, int):
            self.answer(fault)
        elif NAME not in path:
            self.answer(404, error="RepoNotFound")
        elif "/resolve/" in path and file.is_file():
            self.answer(200, file.read_bytes(), cut_short=fault == CUT_SHORT)
        else:
            self.answer(404, error="EntryNotFound")

    do_HEAD = do_GET

    def answer(self, status, body=b"", error="", cut_short=False):
        self.send_response(status)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("X-Error-Code", error)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET" and not cut_short:
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    import time

    from huggingface_hub import constants, file_download
    from huggingface_hub.utils import _http
    from transformers.utils import hub as transformers_hub

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.faults = tiny, {}
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
        monkeypatch.setattr(transformers_hub, "_hf_api", None, raising=False)
        for module in (file_download, _http):
            monkeypatch.setattr(module, "time", SimpleNamespace(**vars(time) | {"sleep": lambda _: None}))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "faults",
    [
        {"": 503},
        {"": 429},
        {"": HANG_UP},
        {"model.safetensors": 502},
        {"model.safetensors": CUT_SHORT},
        {"tokenizer.json": 500},
        {"tokenizer_config.json": 503},
    ],
    ids=str,
)
def test_an_outage_may_pass_and_the_next_try_gets_the_whole_encoder(hub, tiny, faults):
    hub.faults = faults
    with pytest.raises(TransientError, match="Hub is not answering"):
        fingerprint(NAME)
    hub.faults = {}
    assert fingerprint(NAME) == fingerprint(str(tiny))


def test_an_encoder_that_was_downloaded_loads_during_an_outage(hub):
    digest = fingerprint(NAME)
    for fault in (503, HANG_UP):
        hub.faults = {"": fault}
        assert fingerprint(NAME) == digest


@pytest.mark.parametrize(
    ("name", "faults"),
    [("someone/else", {}), (NAME, {"": 401}), (NAME, {"": 403}), (NAME, {"safetensors": 404})],
)
def test_a_wrong_or_private_name_is_not_tried_again(hub, name, faults):
    hub.faults = faults
    with pytest.raises(MoodlineError, match="cannot be loaded") as caught:
        fingerprint(name)
    assert not isinstance(caught.value, TransientError)


def byte_pairs(folder, texts):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, 400, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    tokenizer.save_model(str(folder))
    return lambda text: tokenizer.encode(text).ids


def sentence_pieces(folder, texts):
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    prefix = folder / "sentencepiece.bpe"
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_prefix=prefix, vocab_size=300, minloglevel=2
    )
    # XLM-RoBERTa puts one more special token in front.
    return lambda text: [each + 1 for each in SentencePieceProcessor(f"{prefix}.model").encode(text)]


@pytest.mark.parametrize(("kind", "vocabulary"), [("roberta", byte_pairs), ("xlm-roberta", sentence_pieces)])
def test_a_classifier_in_the_form_of_cardiff_s_loads(hub, tweets, tmp_path, monkeypatch, kind, vocabulary):
    """They have pickled weights, with a pooler that goes unused, and no tokenizer.json."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification

    hub.folder = tmp_path
    sizes = {"vocab_size": 400, "hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 12}
    network = AutoModelForSequenceClassification.from_config(AutoConfig.for_model(kind, **sizes))
    network.config.architectures = [type(network).__name__]
    network.config.save_pretrained(tmp_path)
    unused = {"roberta.pooler.dense.bias": torch.zeros(12)}
    torch.save(network.state_dict() | unused, tmp_path / "pytorch_model.bin")
    encode = vocabulary(tmp_path, tweets[0][:300])
    monkeypatch.setattr("moodline.models.transformer.conversion.to_onnx", lambda network, *_: network)
    scorer = load_classifier(NAME, "bad,good").scorer
    assert scorer.tokenizer(["late again today"]) == [[0, *encode("late again today"), 2]]
    assert torch.equal(scorer.network.body.classifier.dense.weight, network.classifier.dense.weight)


def fingerprint(name):
    return TransformerVariant(name="encoder", encoder=name).fingerprint()
