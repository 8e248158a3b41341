import bz2
import gzip
import json
import lzma
import random
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from moodline.data import limits
from moodline.errors import MoodlineError
from tests.data.tables import ROWS, as_csv, pairs, read, save, set_aside

FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
NESTED = [
    {"id": n, "tweet": {"body": text}, "notes": {"mood": label}} for n, (text, label) in enumerate(ROWS)
]


def workbook(folder, **sheets):
    with xlsxwriter.Workbook(folder / "tweets.xlsx", {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return folder / "tweets.xlsx"


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_known_without_its_extension(tmp_path, pack):
    assert pairs(read(save(tmp_path, pack(as_csv().encode()), "download"))) == ROWS


def test_a_zip_gives_all_its_tables_and_none_of_its_litter(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", as_csv(ROWS[:10]))
        archive.writestr("b.parquet", FRAME[10:20].to_parquet())
        archive.write(workbook(tmp_path, Tweets=[("text", "label"), *ROWS[20:]]), "c.xlsx")
        archive.writestr("README.txt", "About these tweets")
        archive.writestr("__MACOSX/._a.csv", b"\0\5")
    assert pairs(read(tmp_path / "all.zip")) == ROWS


@pytest.mark.parametrize("orient", ["records", "columns", "split", "index", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_every_json_shape_of_pandas_is_read(tmp_path, orient, indent):
    assert pairs(read(save(tmp_path, FRAME.to_json(orient=orient, indent=indent), "t.json"))) == ROWS


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet"])
def test_nested_fields_have_dotted_names(tmp_path, form):
    path = tmp_path / f"tweets.{form}"
    if form == "parquet":
        parquet.write_table(pa.Table.from_pylist(NESTED), path)
    else:
        path.write_text(
            "\n".join(map(json.dumps, NESTED)) if form == "jsonl" else json.dumps({"data": NESTED})
        )
    assert pairs(read(path, text="tweet.body", label="notes.mood")) == ROWS
    assert read(path).choices["text column"] == "tweet.body"


def test_json_lines_survive_broken_lines_mixed_types_and_half_an_emoji(tmp_path):
    lines = [
        '{"text": "cut',
        '{"text": "so fun \\ud83d", "label": 1}',
        "",
        '{"text": 123, "label": "1.0"}',
        "[1]",
    ]
    dataset = read(save(tmp_path, "\n".join([*lines, '{"text": "no label"}']), "t.jsonl"))
    assert pairs(dataset) == [("so fun \ufffd", "1"), ("123", "1")]
    assert set_aside(dataset) == [(1, "not a JSON object"), (5, "not a JSON object"), (6, "no label")]


def test_fasttext_lines_are_read(tmp_path):
    content = (
        "__label__pos nice, warm tea\n\nlate bus __label__neg\n__label__pos __label__neg meh\nno label\n"
    )
    dataset = read(save(tmp_path, content, "train.txt"))
    assert pairs(dataset) == [("nice, warm tea", "pos"), ("late bus", "neg")]
    assert set_aside(dataset) == [(4, "more than one label"), (5, "no label")]


def test_a_workbook_is_read_past_its_cover_and_title(tmp_path):
    rows = [
        (),
        ("Labelled tweets",),
        (),
        ("Text", "Label"),
        *((text, 4 * (n % 2)) for n, (text, _) in enumerate(ROWS)),
    ]
    dataset = read(workbook(tmp_path, Cover=[("Made for the spring review",)], Empty=[], Tweets=rows))
    assert dataset.rows["text"].to_pylist() == [text for text, _ in ROWS]
    assert dataset.label_counts == {"0": 15, "4": 15}
    assert (dataset.choices["sheet"], dataset.rows["line"][0].as_py()) == ("Tweets", 5)


def test_several_sheets_of_tweets_need_the_option(tmp_path):
    path = workbook(tmp_path, March=[("text", "label"), *ROWS[:9]], April=[("text", "label"), *ROWS[9:]])
    with pytest.raises(MoodlineError, match=r"'March', 'April'.*--sheet"):
        read(path)
    assert pairs(read(path, sheet="april")) == pairs(read(path, sheet="2")) == ROWS[9:]
    with pytest.raises(MoodlineError, match="no sheet 'May'"):
        read(path, sheet="May")


def test_a_dataframe_may_have_mixed_categorical_and_missing_values():
    frame = pd.DataFrame({"text": ["nice tea", 123, None, "late bus"], "label": [1.0, 0.0, 1.0, None]})
    dataset = read(frame.assign(brand=pd.Categorical(list("baba"))), topic="brand")
    assert pairs(dataset) == [("nice tea", "1"), ("123", "0")]
    assert dataset.rows["topic"].to_pylist() == ["b", "a"]
    assert set_aside(dataset) == [(3, "empty text"), (4, "no label")]
    assert pairs(read(pd.concat([FRAME[:7], FRAME[7:]]))) == pairs(read(pd.DataFrame(ROWS))) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n\r\n", "is empty"),
        (b"text,label\n", "has no rows"),
        (b"id,sentiment,sentiment_gold,text\n", "has no rows"),
        (b"id,text,user,date\n", "has no rows"),
        (random.Random(0).randbytes(5000), "binary file"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary file"),
        (gzip.compress(as_csv().encode())[:-30], "cannot be read"),
        (FRAME.to_parquet()[:-30], "cannot be read"),
        (b"PK\x03\x04 and no more", "cannot be read"),
        (b"\xd0\xcf\x11\xe0 and no more", "cannot be read"),
        (b'[{"text": "nice tea", "label": 1}, {"te', "not valid JSON"),
        (b"<!DOCTYPE html>\n<title>Sign in</title>", "web page"),
        (b"nice tea\nlate bus\n", "only one column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_hopeless_input_gets_one_sentence(tmp_path, content, message):
    with pytest.raises(MoodlineError, match=message) as caught:
        read(save(tmp_path, content))
    assert "\n" not in str(caught.value)


def test_an_overlong_text_is_quarantined(tmp_path):
    longest = "é" * limits.MAX_TEXT_CHARACTERS
    dataset = read(save(tmp_path, as_csv([(longest + "!", "positive"), (longest, "negative")])))
    assert set_aside(dataset) == [(2, "text of more than 100,000 characters")]


def test_an_overlong_line_is_refused(tmp_path):
    with pytest.raises(MoodlineError, match="line of more than 16 MB"):
        read(save(tmp_path, as_csv() + "x" * (limits.MAX_LINE_BYTES + 1)))


def test_a_decompression_bomb_is_refused(tmp_path):
    bomb = gzip.compress(b"text,label\n") + gzip.compress((b"a " * 500 + b",1\n") * 1000) * 110
    with pytest.raises(MoodlineError, match="unpacks to more than 100 MB"):
        read(save(tmp_path, bomb))


def test_a_workbook_with_a_far_off_cell_is_refused_before_it_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(MoodlineError, match="too large for a workbook"):
        read(tmp_path / "far.xlsx")


def test_a_json_file_that_is_not_json_is_never_read_as_plain_text(tmp_path):
    with pytest.raises(MoodlineError, match=r"not valid JSON.*line 1"):
        read(save(tmp_path, "// exported\n" + FRAME.to_json(orient="records", indent=2), "t.json"))
