import zipfile

import pytest


@pytest.fixture
def own_stop_words(tmp_path, monkeypatch):
    """A short list, where NLTK keeps its own."""
    (tmp_path / "corpora").mkdir()
    with zipfile.ZipFile(tmp_path / "corpora" / "stopwords.zip", "w") as archive:
        archive.writestr("stopwords/english", "the\nis\n")
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
