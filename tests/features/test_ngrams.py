from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from moodline.models.linear.ngrams import Ngrams, count
from moodline.models.linear.vocabulary import Vocabulary
from moodline.models.linear.weighting import class_ratio, frequencies, tfidf, tfidf_of_informative
from moodline.text import tokenise
from moodline.text.steps import NO_STEPS

sentences = st.lists(st.sampled_from(["aa", "bb", "cab", "dabba", "é"]), max_size=12)


def plain_counts(words, ngrams):
    line = f" {' '.join(words)} " if words else " "
    runs = [tuple(words[i : i + n]) for n in range(1, ngrams.words + 1) for i in range(len(words) - n + 1)]
    pairs = [
        f"{a}+{b}" for gap in range(1, ngrams.reach + 1) for a, b in zip(words, words[gap:], strict=False)
    ]
    return Counter(runs + pairs + [line[i : i + n] for n in ngrams.letters for i in range(len(line) - n + 1)])


def count_known(vocabulary, tokens):
    return vocabulary._renumbered(count(tokens, vocabulary.ngrams))


def matrix_of(counts, columns):
    return csr_array(
        (counts.values.astype(float), counts.columns, counts.bounds), (len(counts.bounds) - 1, columns)
    )


@given(
    st.lists(sentences, min_size=1, max_size=5),
    st.integers(1, 3),
    st.integers(0, 3),
    st.sampled_from([(), (3,), (2, 5)]),
)
def test_counts_equal_those_of_plain_strings_but_for_the_columns_names(texts, longest, reach, letters):
    ngrams = Ngrams(longest, reach, letters, bits=30)
    ours = matrix_of(count(tokenise([" ".join(words) for words in texts]), ngrams), ngrams.buckets).tocoo()
    by_bucket = {}
    for row, bucket, value in zip(ours.row, ours.col, ours.data, strict=True):
        by_bucket.setdefault(bucket, [0] * len(texts))[row] = value
    plain = [plain_counts(words, ngrams) for words in texts]
    assert sorted(by_bucket.values()) == sorted(
        [each[ngram] for each in plain] for ngram in set().union(*plain)
    )


@given(st.sets(st.integers(0, 1023)), st.lists(st.integers(0, 1023)))
def test_a_vocabulary_numbers_its_buckets_in_order(known, asked):
    known = sorted(known)
    vocabulary = Vocabulary(Ngrams(bits=10), np.array(known, np.uint32))
    expected = [known.index(bucket) + 1 if bucket in known else 0 for bucket in asked]
    assert vocabulary.columns_of(np.array(asked, np.uint32)).tolist() == expected


def test_rare_ngrams_are_left_out():
    vocabulary, counts = Vocabulary.fit(tokenise(["tea tea cake", "cake", "scone"]), Ngrams(), min_texts=2)
    assert (len(vocabulary.buckets), np.diff(counts.bounds).tolist()) == (1, [1, 1, 0])


def test_past_a_limit_only_the_commoner_ngrams_are_kept():
    vocabulary, _ = Vocabulary.fit(tokenise(["tea cake scone", "tea cake", "tea"]), Ngrams(), 1, limit=2)
    assert np.diff(count_known(vocabulary, tokenise(["tea", "cake", "scone"])).bounds).tolist() == [1, 1, 0]


def test_tfidf_equals_scikit_learns():
    texts = ["the tea was hot, the cake was not", "hot tea", "not the cake again", "tea tea tea"]
    vocabulary, counts = Vocabulary.fit(tokenise(texts, NO_STEPS), Ngrams(words=3), 1)
    scales = tfidf(frequencies(counts, len(vocabulary), np.arange(4), np.zeros(4, np.int32), 1))
    ours, theirs = (
        normalize(matrix_of(counts, len(vocabulary)) * scales),
        TfidfVectorizer(ngram_range=(1, 3)).fit_transform(texts),
    )
    assert (ours @ ours.T).toarray() == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-6)


@pytest.mark.parametrize("weighting", [class_ratio, tfidf_of_informative])
def test_a_word_that_tells_the_classes_apart_outweighs_one_that_does_not(weighting):
    vocabulary, counts = Vocabulary.fit(tokenise(["the good"] * 9 + ["the bad"] * 9), Ngrams(), 1)
    scales = weighting(frequencies(counts, len(vocabulary), np.arange(18), np.repeat(np.int32([0, 1]), 9), 2))
    the, good = scales[count_known(vocabulary, tokenise("the good")).columns]
    assert good > 0 == pytest.approx(the)


def test_neither_spacing_nor_a_handles_letters_reach_longer_ngrams():
    ngrams = Ngrams(words=3, reach=4, letters=(3, 5), cues=True)
    one, spaced, other = (
        set(count(tokenise(text), ngrams).columns)
        for text in ("@abc so good, thanks", " @abc  so\ngood ,thanks ", "@wxyz so good, thanks")
    )
    assert one == spaced
    assert len(one - other) == 1
