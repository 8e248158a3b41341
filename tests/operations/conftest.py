import os
import shutil
from unittest.mock import patch

import pytest

from moodline.data.sources import EXAMPLE
from tests.operations.faulty import forked


@pytest.fixture(scope="session")
def trained_home(prefect_api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    shutil.copy(EXAMPLE, folder / "tweets.csv")
    with patch.dict(
        os.environ, MOODLINE_HOME=str(folder), PREFECT_API_URL=prefect_api, MLFLOW_TRACKING_URI=""
    ):
        trained = forked("train", "tweets.csv", "--variants", "fast")
    assert trained.status == 0, trained.output
    return folder


@pytest.fixture
def champion(trained_home, home):
    """This test's home has `tweets.csv`, and version 1 of `tweet-sentiment` as its champion."""
    shutil.copytree(trained_home, home, dirs_exist_ok=True)
