import pytest

from moodline.data.labelled import read_labelled
from moodline.data.split import split_by_key
from moodline.settings import ReadOptions


@pytest.fixture(scope="session")
def example():
    return split_by_key(read_labelled(None, ReadOptions(topic="topic")), "all", 0.2, 0)


@pytest.fixture(scope="session")
def rows(example):
    return example.train.texts.to_pylist(), example.train.rows["label"].to_pylist()
