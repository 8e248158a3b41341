"""What a version records about its rows."""

from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from moodline.data.keys import KEY_VERSION
from moodline.errors import MoodlineError
from moodline.registry.layout import TRAINING_KEYS, Version
from moodline.registry.loading import version_files


def load_training_keys(version: Version) -> NDArray[np.uint64]:
    """The keys of the rows that a version trained on, which no fair test of it includes."""
    with version_files(version, TRAINING_KEYS) as path, path.open("rb") as file:
        try:
            archive = np.load(file)
            key_version, keys = archive["version"].item(), archive["keys"]
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise MoodlineError(
                f"The training keys of {version} are damaged: restore {path.name}."
            ) from error
    if key_version != KEY_VERSION:
        raise MoodlineError(
            f"The training rows of {version} are recorded as keys of version {key_version}, and this moodline"
            f" makes version {KEY_VERSION}, so it cannot tell which rows that model has seen."
        )
    return keys
