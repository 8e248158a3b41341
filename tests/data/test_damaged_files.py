"""Files that look like something else: damaged UTF-8, tar archives, ragged lines, indented sheets."""

import codecs
import gzip
import io
import tarfile

import pytest
import xlsxwriter

from moodline.data import files
from moodline.data.formats.decoding import TextFile
from moodline.errors import MoodlineError
from tests.data.exports import SAMPLES, score
from tests.data.tables import ROWS, as_csv, pairs, read, save, set_aside

ARABIC = "الخدمة كانت ممتازة اليوم"
RATED = [
    (900 + n, f"the tram{', oh,' * (n % 4 > 0)} was number {n}", *[n % 3 + 1] * (2 + n % 5))
    for n in range(60)
]


def test_one_bad_byte_damages_one_character():
    dataset = read(SAMPLES / "one-bad-byte.csv")
    assert dataset.rows["text"].to_pylist()[-2:] == ["so good 😀 it’s great ❤️", "the caf\ufffd was good"]
    assert dataset.choices["encoding"] == "utf-8 (unreadable characters: 1)"


def test_a_lost_byte_harms_only_its_own_text(tmp_path):
    content = f"pos\t{ARABIC}\n".encode() * 50
    texts = read(save(tmp_path, content[:7] + content[8:])).rows["text"].to_pylist()
    assert (texts[0].count("\ufffd"), set(texts[1:])) == (1, {ARABIC})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1256", ARABIC),
        ("cp1251", "Спасибо за отличное обслуживание сегодня"),
        ("gb18030", "今天的天气真是太好了，我们很高兴"),
        ("cp932", "今日の電車はとても快適でした"),
        ("cp949", "오늘 서비스가 정말 좋았습니다"),
        ("cp874", "วันนี้บริการดีมาก ขอบคุณครับ"),
    ],
)
def test_a_code_page_is_not_taken_for_damaged_utf8(tmp_path, encoding, text):
    assert set(pairs(read(save(tmp_path, f"pos\t{text}\n".encode(encoding) * 20)))) == {(text, "pos")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_replacement_characters_in_a_valid_file_are_not_unreadable(tmp_path, encoding):
    content = (SAMPLES / "already-replaced.csv").read_text("utf-8").encode(encoding)
    assert read(save(tmp_path, content)).choices["encoding"] == encoding


@pytest.mark.parametrize("v7", [True, False])
def test_a_tar_is_refused_whatever_its_age(tmp_path, v7):
    content = as_csv(ROWS * 2000).encode()
    member = tarfile.TarInfo("tweets.csv")
    member.size = len(content)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    tar = bytearray(packed.getvalue())
    if v7:
        tar[257:512], tar[148:156] = bytes(255), b" " * 8
        tar[148:156] = b"%06o\0 " % sum(tar[:512])
    with pytest.raises(MoodlineError, match=r"tar archive.*unpack"):
        read(save(tmp_path, gzip.compress(tar), "tweets.tar.gz"))


def test_lines_may_end_in_any_number_of_ratings():
    dataset = read(SAMPLES / "ragged.tsv", text="2", label="3")
    assert dataset.label_counts == {"1": 20, "2": 20, "3": 20}


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("header", [None, ("id", "text", "label", "ratings")])
def test_ragged_lines_are_read_and_scored_with_every_cell(tmp_path, separator, header):
    path = save(tmp_path, as_csv(RATED, header, delimiter=separator), "rated.txt")
    assert pairs(read(path, text="2", label="3")) == [(row[1], str(row[2])) for row in RATED]
    rows, _ = score(path, tmp_path)
    assert [list(filter(None, row.values()))[:-1] for row in rows] == [list(map(str, row)) for row in RATED]


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("block_bytes", range(200, 204))
def test_blocks_may_end_inside_a_character_whole_or_broken(tmp_path, monkeypatch, mark, block_bytes):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    # A block that ends in the first byte of a character, and then one that is valid by itself.
    broken = (mark + ARABIC.encode()).ljust(block_bytes - 1, b"x") + b"\xd8" + b"y" * block_bytes
    content = broken + f"{ARABIC} 😍\n".encode() * 40
    (path := tmp_path / "tweets.txt").write_bytes(content)
    decoded = b"".join(TextFile(files.File(path.name, path), None).blocks())
    assert decoded == content.decode("utf-8-sig", "replace").encode()


def test_a_late_line_with_the_most_ratings_keeps_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
    path = save(tmp_path, as_csv([*RATED, (7, "the last tram", *[2] * 8)], None, delimiter="\t"))
    assert list(score(path, tmp_path)[0][-1].values())[-3:] == ["2", "2\t2\t2", "the last tram"]


@pytest.mark.parametrize("text", ["cold, wet day", "my marks were 1, 2", "it cost 1,000"])
def test_an_unquoted_comma_shifts_no_label_among_ragged_lines(tmp_path, text):
    dataset = read(save(tmp_path, as_csv(RATED, None) + f"7,{text},3,3,3,3\n"), text="2", label="3")
    assert (dataset.counts["kept"], [line for line, _ in set_aside(dataset)]) == (60, [61])


def test_texts_that_end_in_a_comma_and_a_digit_do_not_make_a_table_ragged(tmp_path):
    content = "id,text,label\n" + "1,a fine match,1\n2,a dull match,2\n3,we lost it 2,1,2\n" * 10
    assert set(pairs(read(save(tmp_path, content)))) == {("a fine match", "1"), ("a dull match", "2")}


@pytest.mark.parametrize("header", [[], [("id", "day", "words", "mood", "brand")]])
def test_a_sheets_columns_are_numbered_from_column_a(tmp_path, header):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([*header, *((n, 5, *row, "acme") for n, row in enumerate(ROWS))]):
            sheet.write_row(number + 1, 1, row)
    assert pairs(read(tmp_path / "t.xlsx", text="4", label="5")) == ROWS
    with pytest.raises(MoodlineError, match=r"no column '1'; set --text to one of ('id' \()?2"):
        read(tmp_path / "t.xlsx", text="1")


def test_a_row_that_leaves_out_its_last_cell_costs_no_other_row(tmp_path):
    rows = [
        (n, f"the tram was number {n}", n % 2, "asked a colleague, twice")[: 3 + (n < 9)] for n in range(30)
    ]
    path = save(tmp_path, as_csv(rows, ("id", "text", "label", "notes"), delimiter="\t"))
    assert read(path).label_counts == {"0": 15, "1": 15}
