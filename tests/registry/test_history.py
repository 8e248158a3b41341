"""What people do to the champion in MLflow joins the history."""

from click.testing import CliRunner

from moodline.cli import registry
from moodline.registry.promotion import history, rollback
from moodline.registry.store import Store
from tests.registry.training import refuse, train


def story(name):
    return [(event["version"], event["action"], event["champion"]) for event in history(name)]


def test_an_alias_moved_in_mlflow_is_given_no_time_since_mlflow_records_none(name):
    train(name)
    train(name, refuse)
    Store().client.set_registered_model_alias(name, "champion", "2")
    seen = history(name)
    assert [event["time"] is None for event in seen] == [False, False, True]
    assert "time unknown             promoted version 2" in CliRunner().invoke(registry.history).output
    train(name, refuse)
    assert history(name)[:3] == seen


def test_a_deleted_alias_is_in_the_history_and_stays_there(either_store, name):
    train(name)
    train(name)
    Store().client.delete_registered_model_alias(name, "champion")
    assert story(name)[2:] == [(2, "removed", None)]
    train(name)
    assert story(name)[2:] == [(2, "removed", None), (3, "promoted", 3)]
    assert [rollback(name).champion, rollback(name).champion] == [2, 1]


def test_deleting_the_champions_version_leaves_no_champion_in_the_history(name):
    train(name)
    train(name, refuse)
    Store().client.delete_model_version(name, "1")
    assert story(name) == [(2, "refused", 1), (1, "removed", None)]
    train(name)
    assert story(name) == [(2, "refused", 1), (1, "removed", None), (3, "promoted", 3)]
