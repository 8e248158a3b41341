import csv

import pytest

from moodline.data import files
from moodline.errors import MoodlineError
from tests.data.tables import ROWS, as_csv, pairs, read, save, set_aside

CLEAN = as_csv(lineterminator="\n")
ONE_LINE = [(text.replace("\n", " "), label) for text, label in ROWS]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(as_csv(delimiter="\t"), id="tabs"),
        pytest.param(as_csv(delimiter=";"), id="semicolons"),
        pytest.param(as_csv(delimiter="|"), id="bars"),
        pytest.param(as_csv(quoting=csv.QUOTE_ALL), id="all quoted"),
        pytest.param(as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL), id="CR"),
        pytest.param(as_csv(lineterminator="\r\r\n"), id="CR CR LF"),
        pytest.param(as_csv(lineterminator="\r\n").replace("\r\n", ",,\n"), id="trailing empty columns"),
        pytest.param(as_csv(lineterminator="\r\n").replace("\r\n", "\n\n,\n"), id="empty rows"),
        pytest.param(as_csv(header=None), id="no header"),
        pytest.param(as_csv(header=(" Tweet Text ", "SENTIMENT")), id="case and spaces"),
        pytest.param(as_csv(header=("Beitrag", "Urteil")), id="unknown names"),
        pytest.param(as_csv(header=("0", "1")), id="numbered by pandas"),
        pytest.param(CLEAN.rstrip(), id="no last line end"),
        pytest.param("Tweet report\n\n" + CLEAN, id="title"),
        pytest.param("Tweets,\nExported,5 March\n,\n" + CLEAN, id="padded title"),
        pytest.param("sep=;\n" + as_csv(delimiter=";"), id="Excel's hint"),
        *(pytest.param(CLEAN.encode(e), id=e) for e in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, content):
    dataset = read(save(tmp_path, content))
    assert pairs(dataset) == ROWS
    assert set_aside(dataset) == []


@pytest.mark.parametrize("separator", ["~", "::", "§", " <> "])
def test_any_separator_can_be_named(tmp_path, separator):
    rows = [*ONE_LINE, (f"this{separator}that", "positive")]
    content = "".join('{}{}"{}"\n'.format(label, separator, text.replace('"', '""')) for text, label in rows)
    assert pairs(read(save(tmp_path, content), separator=separator)) == rows


def test_the_encoding_is_reported_and_can_be_overridden(tmp_path):
    path = save(
        tmp_path, b"label,text\n" + b"1,worth every \xa3 at the caf\xe9\n0,cold soup for lunch\n" * 10
    )
    assert pairs(read(path))[0] == ("worth every £ at the café", "1")
    assert read(path).choices["encoding"] == "cp1252"
    assert pairs(read(path, encoding="cp1251"))[0][0] == "worth every Ј at the cafй"
    assert read(path, encoding="utf-8").choices["encoding"] == "utf-8 (unreadable characters: 20)"
    with pytest.raises(MoodlineError, match="--encoding klingon is unknown"):
        read(path, encoding="klingon")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_an_accent_far_down_a_file_comes_through(tmp_path, monkeypatch, encoding, end):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
    content = "label,text\n" + "1,a nice day out\n" * 500 + "1,no seats in the café" + end
    assert pairs(read(save(tmp_path, content.encode(encoding))))[-1][0] == "no seats in the café"


@pytest.mark.parametrize("third", ['so much for "express', 'so much for express"'])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_stray_quote_does_not_swallow_its_neighbours(tmp_path, third, separator):
    content = f'1\tpos\t"best day ever\n2\tneg\ttrain is late\n3\tneg\t{third}\n4\tpos\tnice view\n'
    dataset = read(save(tmp_path, content.replace("\t", separator)))
    assert dataset.rows["text"].to_pylist() == ['"best day ever', "train is late", third, "nice view"]


def test_a_quoted_text_of_several_lines_stays_whole_among_stray_quotes(tmp_path):
    content = '1\tpos\t"best day\n2\tneg\t"late\nagain"\n3\tneg\ta 5" screen\n4\tpos\t"nice" view\n'
    dataset = read(save(tmp_path, content))
    assert dataset.rows["text"].to_pylist() == ['"best day', "late\nagain", 'a 5" screen', '"nice" view']
    assert dataset.rows["line"].to_pylist() == [1, 2, 4, 5]


def test_a_quoted_text_that_looks_like_rows_stays_whole_in_a_well_quoted_file(tmp_path):
    rows = [*ROWS, ("my notes,positive\nyours,negative\nand so on", "positive")]
    assert pairs(read(save(tmp_path, as_csv(rows)))) == rows


def test_a_bad_first_row_is_quarantined_and_columns_do_not_shift(tmp_path):
    dataset = read(save(tmp_path, "label,text\n1,warm, sunny day\n0,cold soup\n1,nice tea\n"))
    assert pairs(dataset) == [("cold soup", "0"), ("nice tea", "1")]
    assert dataset.quarantine.drop_columns("file").to_pylist() == [
        {"line": 2, "reason": "expected 2 fields, found 3", "content": "1,warm, sunny day", "bad": True}
    ]


def test_an_unquoted_comma_makes_no_class(tmp_path):
    dataset = read(save(tmp_path, "id,text,label\n1,nice tea,pos\n2,cold, wet day,neg\n"))
    assert dataset.label_counts == {"pos": 1}
    assert set_aside(dataset) == [(3, "expected 3 fields, found 4")]


def test_an_unquoted_comma_is_noticed_before_an_empty_last_column(tmp_path):
    dataset = read(save(tmp_path, "label,text,notes\n1,nice tea,\n0,cold, wet day,\n0,late bus,check\n"))
    assert set_aside(dataset) == [(3, "expected 3 fields, found 4")]


def test_texts_that_look_missing_stay_texts_and_empty_ones_are_quarantined(tmp_path):
    rows = [(text, "positive") for text in ("None", "null", "NA", "123")]
    dataset = read(save(tmp_path, as_csv([*rows, ("", "positive"), ("  ", "negative")])))
    assert pairs(dataset) == rows
    assert set_aside(dataset) == [(6, "empty text"), (7, "empty text")]


def test_a_lone_carriage_return_stays_in_its_text(tmp_path):
    dataset = read(save(tmp_path, 'label,text\n1,up\rand down\n0,"in\rand out"\n1,nice tea\n'))
    assert dataset.rows["text"].to_pylist() == ["up\rand down", "in\rand out", "nice tea"]


@pytest.mark.parametrize("label", ["", "??", "sarcasm"])
def test_an_odd_first_row_is_not_taken_for_a_header(tmp_path, label):
    dataset = read(save(tmp_path, as_csv([("well that went just fine", label), *ROWS], header=None)))
    assert dataset.counts["read"] == len(ROWS) + 1


def test_a_header_repeated_by_joining_files_is_not_a_class(tmp_path):
    dataset = read(save(tmp_path, as_csv(ONE_LINE) * 2))
    assert set_aside(dataset) == [(32, "repeats the header")]


def test_mostly_bad_lines_still_give_counts(tmp_path):
    dataset = read(save(tmp_path, "label,text\n1,nice tea\n" + "0,cold, wet day\n" * 9))
    assert dataset.counts == {"read": 10, "kept": 1, "quarantined": 9}


def test_a_file_with_no_sound_line_still_gives_counts(tmp_path):
    dataset = read(save(tmp_path, "label,text\n" + "0,cold, wet day\n" * 9))
    assert (dataset.counts["quarantined"], dataset.label_counts) == (9, {})


@pytest.mark.parametrize("block_bytes", [400, 401, 457, 1000])
def test_the_result_does_not_depend_on_where_blocks_end(tmp_path, monkeypatch, block_bytes):
    path = save(tmp_path, as_csv(ROWS * 5) + '"never closed,positive\nthe last one,negative\n')
    whole = read(path)
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    assert read(path).rows.equals(whole.rows)
    assert whole.counts == {"read": 152, "kept": 152, "quarantined": 0}


def test_a_text_of_several_lines_stays_whole_when_its_label_follows_it(tmp_path):
    rows = [
        ("first the queue\nand then the rain", "negative"),
        ("nice tea", "positive"),
        ("so late", "negative"),
    ]
    assert pairs(read(save(tmp_path, as_csv(rows)))) == rows


def test_one_unclosed_quote_at_the_top_of_a_large_file_harms_nothing(tmp_path):
    content = '1,"oh dear\n' + "".join(f"{n % 2},this is tweet {n}\n" for n in range(40_000))
    assert read(save(tmp_path, content)).counts["kept"] == 40_001


@pytest.mark.parametrize(("inside", "line_end"), [("\r", "\n"), ("\r", "\r\n"), ("\n", "\r")])
def test_many_line_ends_of_another_kind_in_quoted_cells_are_text(tmp_path, inside, line_end):
    rows = [(text + inside * 40 * (n % 5 == 4) + "end", label) for n, (text, label) in enumerate(ONE_LINE)]
    content = as_csv(
        [(n, *row, "x") for n, row in enumerate(rows)],
        ("id", "text", "label", "place"),
        lineterminator="¶",
        quoting=csv.QUOTE_NONNUMERIC,
    )
    assert pairs(read(save(tmp_path, content.replace("¶", line_end)))) == rows
