import gzip

import pytest

from tests.data.tables import read

LABEL_COUNTS = {
    "sentiment140/train.csv.gz": {"0": 800_000, "4": 800_000},
    "sentiment140/six-columns-20k.csv.gz": {"0": 9_999, "4": 10_001},
    "sentiment140/manual-test.csv": {"0": 177, "2": 139, "4": 182},
    "semeval2017/train.tsv": {"positive": 19_903, "neutral": 22_591, "negative": 7_840},
    "semeval2017/test.tsv": {"positive": 2_375, "neutral": 5_937, "negative": 3_972},
    "airline.csv": {"negative": 9_178, "neutral": 3_099, "positive": 2_363},
    "sanders.csv": {"neutral": 2_333, "irrelevant": 1_689, "negative": 572, "positive": 519},
    "sts-gold.csv": {"0": 1_402, "4": 632},
    "arabic.tsv": {"obj": 6_691, "neg": 1_684, "neutral": 832, "pos": 799},
}


@pytest.mark.parametrize("name", LABEL_COUNTS)
def test_a_corpus_gives_its_published_counts_with_no_options(real_data, name):
    dataset = read(real_data / name)
    assert (dataset.label_counts, dataset.counts["quarantined"]) == (LABEL_COUNTS[name], 0)


@pytest.mark.parametrize(
    ("name", "rows"), [("corona.csv", 3_798), ("semeval2017/topics-five-point.tsv", 6_000)]
)
def test_a_five_point_corpus_is_read_whole(real_data, name, rows):
    dataset = read(real_data / name)
    assert (dataset.counts["read"], dataset.counts["kept"], len(dataset.label_counts)) == (rows, rows, 5)


@pytest.mark.parametrize(("name", "column"), [("semeval2017/test.tsv", 2), ("arabic.tsv", 0)])
def test_quotes_in_an_unquoted_corpus_are_part_of_the_text(real_data, name, column):
    lines = (real_data / name).read_bytes().decode().rstrip("\n").split("\n")
    assert read(real_data / name).rows["text"].to_pylist() == [
        line.rstrip("\r").split("\t")[column] for line in lines
    ]


def test_no_thinknook_tweet_swallows_its_neighbours(real_data):
    path = real_data / "thinknook-part.csv.gz"
    rows = read(path).rows
    lines = gzip.decompress(path.read_bytes()).splitlines()[1:]
    assert rows["line"].to_pylist() == list(range(2, 125_002))
    assert rows["label"].to_pylist() == [line.split(b",")[1].decode() for line in lines]
