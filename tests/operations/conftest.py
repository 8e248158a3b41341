import os
import shutil
from unittest.mock import patch

import pytest

from moodline.data.sources import EXAMPLE
from tests.operations.faulty import forked


def train_in(folder, prefect_api, *options):
    shutil.copy(EXAMPLE, folder / "tweets.csv")
    with patch.dict(
        os.environ, MOODLINE_HOME=str(folder), PREFECT_API_URL=prefect_api, MLFLOW_TRACKING_URI=""
    ):
        trained = forked("train", "tweets.csv", *options)
    assert "Promoted" in trained.output, trained.output
    return folder


@pytest.fixture(scope="session")
def trained_home(prefect_api, tmp_path_factory):
    return train_in(tmp_path_factory.mktemp("trained"), prefect_api, "--variants", "fast")


@pytest.fixture(scope="session")
def weak_home(prefect_api, tmp_path_factory):
    return train_in(tmp_path_factory.mktemp("weak"), prefect_api, "--variants", "nb", "--sample", "200")


@pytest.fixture
def champion(trained_home, home):
    """This test's home has `tweets.csv`, and version 1 of `tweet-sentiment` as its champion."""
    shutil.copytree(trained_home, home, dirs_exist_ok=True)


@pytest.fixture
def weak_champion(weak_home, home):
    """The same, with a champion that the variant `fast` beats."""
    shutil.copytree(weak_home, home, dirs_exist_ok=True)
