"""Lists the registered models that have a champion."""

from moodline.registry import database
from moodline.registry.layout import CHAMPION, PROMOTED_AT

_NAMES = """
    SELECT name FROM registered_model_aliases JOIN registered_model_tags USING (name)
    WHERE alias = :alias AND key = :tag ORDER BY value DESC
"""


def champion_names() -> list[str]:
    """Return the names under which moodline has promoted a champion, the latest first."""
    if database.is_absent():
        return []
    if database.in_use():
        with database._transaction() as connection:
            return [name for (name,) in connection.execute(_NAMES, {"alias": CHAMPION, "tag": PROMOTED_AT})]
    from moodline.registry.faults import plain_faults
    from moodline.registry.store import Store, every

    with plain_faults():
        ours = every(Store().client.search_registered_models, f"tags.`{PROMOTED_AT}` != ''")
        promoted = [(model.tags[PROMOTED_AT], model.name) for model in ours if CHAMPION in model.aliases]
    return [name for _, name in sorted(promoted, reverse=True)]
