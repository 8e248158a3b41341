from moodline.flows.score import _summary


def test_the_message_names_the_first_files_with_drift_or_malformed_lines():
    lines = [{"file": f"{name}.csv", "result": "labelled", "drift": True, "malformed": 0} for name in "abcd"]
    lines += [
        {"file": "e.csv", "result": "labelled", "malformed": 1200},
        {"file": "f", "result": "set aside"},
    ]
    assert _summary(lines) == (
        "5 labelled, 1 set aside. Drift in a.csv, b.csv, c.csv and 1 more. Malformed lines in e.csv (1,200)."
    )
