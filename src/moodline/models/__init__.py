"""The variants, how they learn, and the model that results."""

from moodline.models.model import Model
from moodline.models.storage import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "Model"]
