"""Ctrl-C while a file is being scored."""

import threading

import pyarrow as pa

from moodline.data.scoring import score_file
from moodline.settings import ReadOptions


def test_the_model_runs_in_the_calling_thread_where_ctrl_c_can_stop_it(tmp_path):
    threads = set()

    def classify(texts, _topics):
        threads.add(threading.current_thread())
        return pa.record_batch({"predicted_label": pa.repeat("positive", len(texts))})

    score_file(None, tmp_path / "scored.csv", classify, ReadOptions())
    assert threads == {threading.current_thread()}
