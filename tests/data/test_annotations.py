"""Exports of Label Studio, doccano and Argilla."""

import json
import zipfile

import pandas as pd
import pytest

from moodline.errors import MoodlineError
from tests.data.exports import SAMPLES, save_document, save_lines, score, values_of
from tests.data.tables import pairs, read, save

# Each text's annotations. One in capitals was cancelled or discarded, and a model suggests `other` for all.
VOTES = {
    "what a lovely day": ["joy"],
    "the bus is late again": ["joy", "anger", "anger"],
    "well that was something": ["joy", "anger"],
    "nobody looked at this": [],
    "the soup was cold": ["JOY", "JOY", "anger"],
    "this one was skipped": ["JOY"],
}
KEPT = [("what a lovely day", "joy"), ("the bus is late again", "anger"), ("the soup was cold", "anger")]


def choice(name, *choices):
    return {"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}


def status(vote):
    return "discarded" if vote.isupper() else "submitted"


def label_studio(n, text, votes):
    return [
        {
            "id": n,
            "annotations": [{"result": [choice("q", v)], "was_cancelled": v.isupper()} for v in votes],
            "drafts": [{"result": [choice("q", "other")]}],
            "predictions": [{"result": [choice("q", "other")]}],
            "data": {"words": text, "label": "other", "brand": "acme"},
            "project": 1,
        }
    ]


def label_studio_min(n, text, votes):
    return [
        {
            "text": text,
            "id": n,
            "q": vote,
            "annotator": user % 2,
            "annotation_id": 9 * n + user,
            "lead_time": 2,
        }
        for user, vote in enumerate([vote for vote in votes if vote.islower()] or [None])
    ]


def doccano(n, text, votes):
    return [{"id": n, "text": text, "label": [vote for vote in votes if vote.islower()], "Comments": []}]


def doccano_old(n, text, votes):
    annotations = [{"label": vote, "user": user} for user, vote in enumerate(votes) if vote.islower()]
    return [{"id": n, "text": text, "annotations": annotations, "meta": {}, "annotation_approver": None}]


def doccano_old_rows(n, text, votes):
    return [
        {"id": n, "text": text, "label": vote, "user": user, "annotation_approver": None}
        for user, vote in enumerate(votes)
        if vote.islower()
    ]


def argilla_flat(n, text, votes):
    responses = {"q.responses": votes or None, "q.responses.status": list(map(status, votes)) or None}
    return [{"id": n, "text": text, **responses, "q.suggestion": "other", "q.suggestion.score": 0.9}]


def argilla_nested(n, text, votes):
    responses = {"q": [{"value": vote, "status": status(vote)} for vote in votes]} if votes else {}
    suggestions = {"q": {"value": "other"}}
    return [{"id": n, "fields": {"text": text}, "responses": responses, "suggestions": suggestions}]


def argilla_feedback(n, text, votes):
    responses = [{"value": vote, "status": status(vote)} for vote in votes]
    return [{"text": text, "label": responses, "label-suggestion": "other", "external_id": n}]


def argilla_feedback_records(n, text, votes):
    responses = [{"values": {"q": {"value": vote}}, "status": status(vote)} for vote in votes]
    return [{"fields": {"text": text}, "responses": responses, "suggestions": [{"value": "other"}]}]


def argilla_classic(n, text, votes):
    label = dict(KEPT).get(text)
    annotation = {"annotation": label or "joy", "status": "Validated" if label else "Discarded"}
    prediction = {"prediction": [{"label": "other", "score": 0.9}], "prediction_agent": "model"}
    return [{"text": text, "inputs": {"text": text}, **prediction, **annotation, "annotation_agent": "a"}]


def prodigy(n, text, votes):
    task = {"text": text, "_input_hash": n, "_task_hash": n, "_timestamp": 1709632800}
    return [
        task | {"accept": [vote.lower()], "answer": "ignore" if vote.isupper() else "accept"}
        for vote in votes
    ]


def prodigy_binary(n, text, votes):
    task = {"text": text, "_input_hash": n, "_task_hash": n}
    return [
        task | {"label": vote.lower(), "answer": "reject" if vote.isupper() else "accept"} for vote in votes
    ]


def records(export):
    return [record for n, (text, votes) in enumerate(VOTES.items()) for record in export(n, text, votes)]


ANY_FORM = [label_studio, doccano_old, argilla_nested, argilla_feedback, argilla_feedback_records]
FLAT = [label_studio_min, doccano, doccano_old_rows, argilla_flat, argilla_classic]


@pytest.mark.parametrize("export", ANY_FORM + FLAT)
@pytest.mark.parametrize("write", [save_lines, save_document])
def test_the_majority_of_finished_annotations_is_the_label(tmp_path, export, write):
    dataset = read(write(tmp_path, records(export)))
    assert pairs(dataset) == KEPT
    assert dataset.quarantine["bad"].to_pylist() == [False] * (len(records(export)) - 3)


@pytest.mark.parametrize("export", FLAT)
def test_an_export_as_csv_gives_the_same(tmp_path, export):
    assert pairs(read(save(tmp_path, pd.DataFrame(records(export)).to_csv(index=False)))) == KEPT


@pytest.mark.parametrize("export", [argilla_flat, argilla_feedback, argilla_classic])
def test_an_export_as_parquet_gives_the_same(tmp_path, export):
    assert pairs(read(save(tmp_path, pd.DataFrame(records(export)).to_parquet()))) == KEPT


@pytest.mark.parametrize(
    ("name", "label", "set_aside"),
    [
        ("doccano.jsonl", None, 120),
        ("label-studio.json", None, 0),
        ("label-studio.json", "sentiment", 0),
        ("argilla.jsonl", None, 0),
        ("argilla.jsonl", "sentiment", 0),
        ("argilla.jsonl", "sentiment.responses", 0),
    ],
)
def test_the_samples_give_twenty_rows_a_class(name, label, set_aside):
    dataset = read(SAMPLES / name, label=label)
    assert dataset.label_counts == {"negative": 20, "neutral": 20, "positive": 20}
    assert dataset.quarantine["reason"].to_pylist() == ["no label"] * set_aside


def test_doccanos_file_for_each_annotator_is_one_vote(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for user in range(3):
            rows = [
                {"id": n, "data": text, "label": [vote for vote in votes[user : user + 1] if vote.islower()]}
                for n, (text, votes) in enumerate(VOTES.items())
            ]
            archive.writestr(f"user{user}.jsonl", "\n".join(map(json.dumps, rows)))
    assert sorted(pairs(read(tmp_path / "export.zip"))) == sorted(KEPT)


def test_several_labels_in_a_cell_are_no_class(tmp_path):
    doccano = "id,text,label,Comments\n1,nice tea,joy,\n1,late bus,joy,\n3,odd day,anger#joy,\n"
    assert pairs(read(save(tmp_path, doccano))) == [("nice tea", "joy"), ("late bus", "joy")]
    studio = records(label_studio_min)
    studio[0]["q"] = json.dumps({"choices": ["joy", "anger"]})
    assert pairs(read(save(tmp_path, pd.DataFrame(studio).to_csv(index=False)))) == KEPT[1:]


def two_questions(first):
    result = [choice("brand", "acme"), choice(first, "joy")]
    return {"id": 1, "data": {"text": "what a lovely day"}, "annotations": [{"result": result}]}


def test_of_several_questions_the_sentiment_is_the_label_and_another_may_be_the_topic(tmp_path):
    rows = read(save_document(tmp_path, two_questions("sentiment")), topic="brand").rows
    assert rows.select(["label", "topic"]).to_pylist() == [{"label": "joy", "topic": "acme"}]


def test_questions_that_are_equally_likely_need_the_option(tmp_path):
    task = two_questions("first")
    task["annotations"][0]["result"].append(choice("second", "anger"))
    path = save_document(tmp_path, [task] * 3)
    with pytest.raises(MoodlineError, match=r"'first'.*'second'.*--label"):
        read(path)
    assert read(path, label="second").label_counts == {"anger": 3}


def test_annotations_are_found_after_many_unlabelled_tasks(tmp_path):
    tasks = label_studio(0, "nobody looked at this", []) * 1100 + records(label_studio)
    assert pairs(read(save_document(tmp_path, tasks))) == KEPT


@pytest.mark.parametrize("export", [label_studio, argilla_nested, argilla_flat])
def test_suggestions_are_no_labels_even_where_there_is_nothing_else(tmp_path, export):
    (record,) = export(1, "nobody looked at this", [])
    record.get("data", {}).pop("label", None)
    with pytest.raises(MoodlineError, match="no finished annotations"):
        read(save_lines(tmp_path, [record] * 5))


@pytest.mark.parametrize("export", ANY_FORM + FLAT)
def test_scoring_keeps_every_record_and_field(tmp_path, export):
    rows, _ = score(save_lines(tmp_path, records(export)), tmp_path)
    assert [row | record for row, record in zip(rows, records(export), strict=True)] == rows
    assert [row["text"] for row in rows] == [row["predicted_label"] for row in rows]


def test_a_scored_export_has_the_label_and_can_be_grouped_by_its_data(tmp_path):
    rows, _ = score(export := save_document(tmp_path, records(label_studio)), tmp_path)
    assert [row["label"] for row in rows] == ["joy", "anger", None, None, "anger", None]
    assert values_of(export, "brand") == ["acme"]


@pytest.mark.parametrize(
    "record",
    [
        {"data": {"text": "what a lovely day"}, "annotations": ["checked"], "label": "joy"},
        {"id": 1, "data": "2024-03-05", "text": "what a lovely day", "label": "joy"},
    ],
)
def test_a_file_that_only_resembles_an_export_keeps_its_rows_and_labels(tmp_path, record):
    assert pairs(read(save_lines(tmp_path, [record] * 3))) == [KEPT[0]] * 3


@pytest.mark.parametrize("export", [label_studio, label_studio_min, doccano_old_rows])
def test_the_time_of_labelling_is_not_the_time_of_the_post(tmp_path, export):
    labelled = [record | {"created_at": "2026-01-01T00:00:00Z"} for record in records(export)]
    assert "time" not in read(save_lines(tmp_path, labelled)).rows.column_names


def test_a_tasks_imported_time_is_the_time_of_the_post(tmp_path):
    (task,) = label_studio(1, "what a lovely day", ["joy"])
    task["created_at"], task["data"]["created_at"] = "2026-01-01T00:00:00Z", "2024-03-05T10:00:00Z"
    path = save_document(tmp_path, [task])
    assert read(path).rows["time"][0].as_py().year == 2024
    assert score(path, tmp_path)[0][0].items() >= task.items()


@pytest.mark.parametrize("export", [label_studio, label_studio_min, argilla_flat, argilla_feedback])
def test_an_export_as_a_dataframe_gives_the_same(export):
    assert pairs(read(pd.DataFrame(records(export)))) == KEPT


@pytest.mark.parametrize("name", ["label", "gold_label"])
def test_a_files_own_label_outranks_its_annotations(tmp_path, name):
    (record,) = doccano_old(1, "what a lovely day", ["anger"])
    path = save_lines(tmp_path, [record | {name: "joy"}] * 3)
    assert read(path).label_counts == read(path, label=name).label_counts == {"joy": 3}


@pytest.mark.parametrize(("export", "name"), [(doccano_old, "label"), (label_studio, "q")])
def test_a_question_hides_no_column_of_the_same_name(tmp_path, export, name):
    (record,) = export(1, "what a lovely day", ["anger"])
    path = save_lines(tmp_path, [record | {name: "joy"}] * 3)
    assert read(path, label=name).label_counts == {"joy": 3}
    assert read(path, label=f"annotations.{name}").label_counts == {"anger": 3}


def test_an_imported_label_is_not_taken_for_the_annotators_choice(tmp_path):
    rows = [
        label_studio_min(n, "what a lovely day", ["positive"])[0] | {"label": "negative"} for n in range(3)
    ]
    path = save(tmp_path, pd.DataFrame(rows).to_csv(index=False))
    with pytest.raises(MoodlineError, match=r"'q'.*'label'.*--label"):
        read(path)
    assert read(path, label="q").label_counts == {"positive": 3}


@pytest.mark.parametrize(("export", "place"), [(label_studio, "data"), (argilla_nested, "fields")])
def test_an_imported_time_is_found_by_any_usual_name(tmp_path, export, place):
    (task,) = export(1, "what a lovely day", ["joy"])
    task[place] |= {"tweet_created": "2015-02-24 11:35:52", "user_created": "2009-01-01"}
    assert read(save_lines(tmp_path, [task] * 2)).choices["time column"] == f"{place}.tweet_created"


@pytest.mark.parametrize("export", [prodigy, prodigy_binary])
def test_only_what_prodigys_annotators_accepted_is_a_label(tmp_path, export):
    dataset = read(save_lines(tmp_path, records(export)))
    assert pairs(dataset) == KEPT
    assert "time column" not in dataset.choices


def test_an_annotation_that_a_reviewer_rejected_is_no_label(tmp_path):
    tasks = records(label_studio)
    for annotation in (each for task in tasks for each in task["annotations"]):
        annotation["last_action"] = "rejected" if annotation.pop("was_cancelled") else "accepted"
    assert pairs(read(save_document(tmp_path, tasks))) == KEPT
