"""Keeps the passwords and tokens of URLs out of whatever is shown or stored."""

import os
import re
from dataclasses import replace
from typing import Any

from moodline.errors import MoodlineError
from moodline.settings import FILE_SETTINGS, Settings

_PREFIX = "MOODLINE_"


def without_credentials(text: str) -> str:
    """The text, less the user, password and query of every URL in it."""
    text = re.sub(r"(?<=://)\S*@", "", text)
    return re.sub(r"((?:://|url: /)[^\s?]*)\?\S*", r"\1", text)


def secret_locations(settings: Settings) -> dict[str, str]:
    """The settings that may hold a password, each with the variable that can stand for it."""
    locations = {key: getattr(settings, key) or "" for key in FILE_SETTINGS}
    return {key: _PREFIX + key.upper() for key, url in locations.items() if url != without_credentials(url)}


def hidden(settings: Settings) -> Settings:
    """Prefect records a flow's parameters, so such URLs travel in the environment instead."""
    stand_ins: dict[str, Any] = {}
    for key, variable in secret_locations(settings).items():
        os.environ[variable], stand_ins[key] = getattr(settings, key), f"${variable}"
    return replace(settings, **stand_ins)


def revealed(settings: Settings) -> Settings:
    """With each `$MOODLINE_...` replaced by that variable's value."""
    values: dict[str, Any] = {}
    for key in FILE_SETTINGS:
        if (location := getattr(settings, key) or "").startswith(f"${_PREFIX}"):
            values[key] = os.environ.get(location[1:])
            if not values[key]:
                raise MoodlineError(f"The variable {location[1:]} is not set where this run takes place.")
    return replace(settings, **values)
