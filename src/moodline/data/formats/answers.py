"""Where each labelling tool keeps annotators' answers.

Each function yields (question, answer) for a record's finished annotations, and never a suggestion.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from moodline.data.formats.fields import Record, field, objects_in
from moodline.data.votes import parse_nested

Answers = Iterator[tuple[str, Any]]

_LABEL_STUDIO_FIELDS = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
    | {"was_cancelled", "history"}
)


def label_studio(task: Record) -> Answers:
    for annotation in objects_in(task.get("annotations") or task.get("completions")):
        is_cancelled = annotation.get("was_cancelled") or annotation.get("skipped")
        if not is_cancelled and annotation.get("last_action") != "rejected":
            for result in objects_in(annotation.get("result")):
                if (answer := _chosen(result.get("value"))) is not None:
                    yield str(result.get("from_name", "label")), answer


def label_studio_flat(row: Record) -> Answers:
    """Read JSON-MIN and CSV, which have a row for each annotation and mix its answers with the data."""
    if str(row.get("was_cancelled")).lower() != "true":
        for name in [name for name in row if name not in _LABEL_STUDIO_FIELDS]:
            chosen = _chosen(_parsed(row[name]))
            yield name, row[name] if chosen is None else chosen


def doccano_old(record: Record) -> Answers:
    for annotation in objects_in(record.get("annotations")):
        if "start_offset" not in annotation:
            yield "label", annotation.get("label")


def doccano(record: Record) -> Answers:
    """Read a list of labels, which doccano's CSV writes as `first#second`."""
    label = _parsed(record.get("label"))
    parts = label.split("#") if isinstance(label, str) else []
    yield "label", parts if parts and all(parts) else label


def prodigy(task: Record) -> Answers:
    """Read the options that were chosen, or else the one label that was put to the annotator."""
    if task.get("answer") == "accept":
        yield "label", _parsed(task.get("accept")) or task.get("label")


def argilla_classic(record: Record) -> Answers:
    if record.get("status") not in ("Discarded", "Edited"):
        yield "annotation", _parsed(record.get("annotation"))


def argilla_feedback(record: Record) -> Answers:
    """Read Argilla 1's table, where each question has a column and one named `QUESTION-suggestion`."""
    for name in record:
        if f"{name}-suggestion" in record:
            yield from _submitted(name, objects_in(_parsed(record[name])))


def argilla_flat(record: Record) -> Answers:
    for name in record:
        if name.endswith(".responses") and isinstance(values := _parsed(record[name]), list):
            statuses = _parsed(record.get(f"{name}.status"))
            pairs = zip_longest(values, statuses if isinstance(statuses, list) else [])
            yield from _submitted(name, [{"value": value, "status": status} for value, status in pairs])


def argilla_nested(record: Record) -> Answers:
    """Read responses by question, as Argilla 2 lists them, or by annotator, as Argilla 1 does."""
    for question, responses in _pairs(record.get("responses")):
        yield from _submitted(f"responses.{question}", objects_in(responses))
    for response in objects_in(record.get("responses")):
        for question, answer in _pairs(response.get("values")):
            yield from _submitted(f"responses.{question}", [response | {"value": field(answer, ("value",))}])


def _submitted(question: str, responses: list[Record]) -> Answers:
    for response in responses:
        if response.get("status") in ("submitted", None):
            yield question, response.get("value")


def _chosen(value: Any) -> Any:
    """Return what a Label Studio result says of the whole text: choices, a rating or a taxonomy's leaves."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict) or "start" in value:
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        return [path[-1] for path in paths if isinstance(path, list) and path]
    return next((value[kind] for kind in ("choices", "rating", "number") if kind in value), None)


def _parsed(value: Any) -> Any:
    """Return the list or object that a CSV cell spells, and any other value as it is."""
    nested = parse_nested(value) if isinstance(value, str) else None
    return value if nested in (None, {}) else nested


def _pairs(value: Any) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []
