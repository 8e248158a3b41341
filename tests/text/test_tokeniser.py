import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodline import MoodlineError
from moodline.kernels.parallel import BATCH_ROWS
from moodline.models.linear.words import preprocessed
from moodline.text import Flag, Steps, tokenise
from moodline.text.steps import NO_STEPS
from tests.text.reference import MOODS, tokens_of

PIECES = [
    *MOODS,
    *"not NOT don't but no sooo 1000 18:30 3.5 http:// https:// www. pic.twitter.com/ @ # & ;".split(),
    *"\\u \\ud83d \\ude00 \\u2019 &amp; &lt; &#39; &#x1F600; amp; lt; 2019".split(),
    *"a D x 3 . , ' ’ \" / _ ) ( ß İ é \u0301 今 ก \u0e31 …".split(),
    *["😡", "🏽", "\u200d", "♀", "\ufe0f", "🇬", "🇧", "🔥", " ", " ", " ", "\n", "\0"],
]
tweets = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=14).map("".join)


def words(text, **switches):
    steps = Steps(**switches)
    return " ".join(preprocessed(tokenise([text], steps), steps)[0])


@settings(max_examples=600)
@given(st.lists(tweets | st.text(), max_size=4))
def test_it_equals_a_slow_and_obvious_reference(texts):
    tokens = tokenise(texts, Steps(repair=False, hashtag_words=False))
    assert preprocessed(tokens, Steps(negation=True)) == [tokens_of(text) for text in texts]


@given(st.lists(st.tuples(st.integers(0, 140), tweets), max_size=6))
def test_what_follows_a_long_run_of_plain_letters_is_read_the_same(parts):
    texts = [("ab " * 50)[:length] + tweet for length, tweet in parts]
    tokens = tokenise(texts, Steps(repair=False, hashtag_words=False))
    assert preprocessed(tokens, Steps(negation=True)) == [tokens_of(text) for text in texts]


@given(tweets)
def test_both_normal_forms_give_the_same_tokens(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert words(composed, entities=False, repair=False) == words(decomposed, entities=False, repair=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"i don{mark}t enjoy this", "i don't enjoy this") for mark in ("'", "\u2019", "`", "\\u2019")),
        ("verdict:perfect", "verdict : perfect"),
        ("update:Done", "update : done"),
        ("xDrive", "xdrive"),
        ("at 18:30", "at 18:30"),
        ("(see 8)", "( see 8 )"),
        ("(see above): fine", "( see above ) : fine"),
        ("great\U0001f44d\U0001f3fd\U0001f621\U0001f621 \u2764\ufe0f", "great 👍 😡 😡 ❤"),
        ("🤦‍♀️🇬🇧🇫🇷❤️‍🔥", "🤦 🇬🇧 🇫🇷 ❤‍🔥"),
        ("tea &amp; cake &lt;3", "tea & cake EMO_KISS"),
        ("see \u201chttps://example.com/a-b?c=1\u201dawful", 'see " URL " awful'),
        ("thanks!@shop_a", "thanks ! @shop_a"),
        ("www.example.com", "URL"),
        ("lookhttp://example.com/a:)", "look URL EMO_SMILE"),
        ("order 1000 lost", "order 1000 lost"),
        ("sooooo goooood", "soo good"),
        ("#BestDay", "HASH_bestday best day"),
        ("muy RÁPIDO, ¡qué bien!", "muy rápido , ¡ qué bien !"),
        ("Отличный день", "отличный день"),
        ("يوم جميل", "يوم جميل"),
        ("今天很好。", "今 天 很 好 ."),
        ("𝐁𝐨𝐥𝐝 ＷＩＤＥ Straße", "bold wide strasse"),
        ("look http://example.com/x" + "?" * 5000, "look URL ??"),
        ("ya" + "y" * 1500, "yayy"),
    ],
)
def test_texts_that_break_other_tokenisers(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("mood", "faces"),
    [
        ("SMILE", ":) :-) (: (-:"),
        ("LAUGH", ":D :-D XD xD X-D"),
        ("KISS", "<3 :*"),
        ("WINK", ";) ;-) ;D ;-D (; (-;"),
        ("FROWN", ":( :-( ): )-:"),
        ("CRY", ":'( :,( :\"( :(("),
    ],
)
def test_the_studys_emoticons_become_one_word_each(mood, faces):
    assert words(faces).split() == [f"EMO_{mood}"] * len(faces.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no seats left :(", "no seats_NEG left_NEG EMO_FROWN"),
        ("NOT cheap, but lovely", "not cheap_NEG , but lovely"),
        ("not fun... love the cast", "not fun_NEG .. love the cast"),
        ("not cheap but lovely", "not cheap_NEG but lovely"),
    ],
)
def test_negation_ends_at_a_clause_break_and_spares_emoticons(text, expected):
    assert words(text, negation=True) == expected


@pytest.mark.parametrize(
    ("step", "text", "on", "off"),
    [
        ("entities", "a &amp; b", "a & b", "a & amp ; b"),
        ("emoticons", ":)", "EMO_SMILE", ": )"),
        ("emoji", "ok 👍", "ok 👍", "ok"),
        ("hashtags", "so #fun", "so HASH_fun fun", "so # fun"),
        ("hashtag_words", "so #fun", "so HASH_fun fun", "so HASH_fun"),
        ("repair", "b'fun'", "fun", "b'fun '"),
        ("handles", "@shop", "@shop", "@ shop"),
        ("urls", "www.example.com", "URL", "ww . example . com"),
        ("elongation", "sooo", "soo", "sooo"),
        ("punctuation", "i can't!", "i can't !", "can"),
        ("negation", "not fun", "not fun_NEG", "not fun"),
        ("stop_words", "the soup", "soup", "the soup"),
        ("stem", "loving waits", "love wait", "loving waits"),
    ],
)
def test_each_step_has_a_switch(step, text, on, off):
    assert (words(text, **{step: True}), words(text, **{step: False})) == (on, off)


def test_an_unknown_step_is_refused_with_the_known_ones():
    with pytest.raises(MoodlineError, match=r"'stemming'.*stem"):
        Steps().switched(on=["stemming"])


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_with_no_steps_it_reads_as_scikit_learn_does(text):
    from sklearn.feature_extraction.text import CountVectorizer

    assert tokenise([text], NO_STEPS).lists() == [CountVectorizer().build_analyzer()(text)]


@pytest.mark.parametrize(
    "piece", ["<a", "&amp;", "(:", "www.", "http://", "a'", "1.", "\\u", "e\u0301", "🔥\u200d"]
)
def test_a_huge_text_of_one_awkward_piece_gets_through(piece):
    tokens = tokenise([piece * 200_000, "fine"])
    assert tokens[1:].lists() == [["fine"]]


def test_shouting_and_stretching_are_noticed_before_they_are_evened_out():
    tokens = tokenise(["WOW", "Wow", "wooow", "I"])
    assert tokens.any(Flag.SHOUTED).tolist() == [True, False, False, False]
    assert tokens.any(Flag.STRETCHED).tolist() == [False, False, True, False]


def test_batches_join_up_whatever_their_sizes():
    texts = [""] * BATCH_ROWS + [f"text {n} é" + " more" * (n // 100) for n in range(2 * BATCH_ROWS + 5)]
    assert tokenise(texts).lists() == [text.split() for text in texts]


@pytest.mark.parametrize(
    "hold",
    [
        list,
        tuple,
        iter,
        pd.Series,
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.DataFrame({"tweet": texts}),
        lambda texts: np.array(texts, object)[:, None],
        pa.array,
        lambda texts: pa.array(["skipped", *texts])[1:],
        lambda texts: pa.chunked_array([texts[:1], texts[1:]]),
        lambda texts: pa.table({"tweet": texts}),
    ],
)
def test_any_container_of_texts_gives_the_same_tokens(hold):
    assert tokenise(hold(["café day", None, "NA"])).lists() == [["café", "day"], [], ["na"]]


def test_a_bare_string_is_one_text():
    assert tokenise("good day").lists() == [["good", "day"]]


@pytest.mark.parametrize(
    "texts", [b"bytes", 7, None, {"a": "b"}, [["a"]], pd.DataFrame({"a": ["x"], "b": ["y"]})]
)
def test_what_is_not_texts_is_refused(texts):
    with pytest.raises(MoodlineError, match="Expected"):
        tokenise(texts)
