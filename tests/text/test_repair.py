import subprocess
import sys

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moodline
from moodline.data.keys import keys_of
from moodline.data.normalising import normalise
from moodline.models import Model
from moodline.text import Flag, Steps, tokenise
from moodline.text.tokeniser import clean_texts

OFF = Steps(repair=False, hashtag_words=False)
TWEETS = [
    "don’t go 😡😡",
    'it\'s "great"\nat the café',
    "thanks @quillfen ❤️ “so” good…",
    "très bien 😍",
    "a\\b é",
]


def as_r_writes(text):
    return "".join(c if c.isascii() else f"<U+{ord(c):0{4 if ord(c) < 0x10000 else 8}X}>" for c in text)


def as_bytes(text, form, codec="utf-8"):
    if codec == "cesu-8":
        units = text.encode("utf-16-be")
        halves = "".join(chr(int.from_bytes(units[at : at + 2])) for at in range(0, len(units), 2))
        return "".join(chr(b) if b < 128 else form(b) for b in halves.encode("utf-8", "surrogatepass"))
    return "".join(chr(b) if b < 128 else form(b) for b in text.encode())


def misread(codec):
    return lambda text: as_bytes(text, lambda byte: bytes([byte]).decode(codec, "ignore") or chr(byte))


def as_windows_r(byte):
    return f"<{byte:02x}>" if byte >= 0xC0 else f"<U+00{byte:02X}>"


ESCAPES = {
    "bytes": lambda text: str(text.encode()),
    "bytes twice": lambda text: str(str(text.encode()).encode()),
    "python 2": lambda text: f"u{text!a}",
    "R": as_r_writes,
    "R bytes": lambda text: as_bytes(text, "<{:02x}>".format),
    "R surrogates": lambda text: as_bytes(text, "<{:02x}>".format, "cesu-8"),
    "R on Windows": lambda text: as_bytes(text, as_windows_r, "cesu-8"),
}
MANGLINGS = ESCAPES | {
    **{codec: misread(codec) for codec in ("cp1252", "latin-1", "mac-roman")},
    "cp1252 twice": lambda text: misread("cp1252")(misread("cp1252")(text)),
    "HTML": lambda text: f"<p>{text.replace(chr(10), '<br />')}</p>",
}


@pytest.mark.parametrize("name", MANGLINGS)
def test_a_mangled_text_has_the_tokens_of_the_clean_one(name):
    mangled = [each for text in TWEETS for each in (MANGLINGS[name](text), "fine")]
    expected = tokenise([each for text in TWEETS for each in (text, "fine")]).lists()
    assert tokenise(mangled).lists() == tokenise(pa.array(mangled)).lists() == expected
    assert tokenise(mangled, OFF).lists() != expected


@given(st.text("ab '\"\n😡😍’今", max_size=8), st.sampled_from(list(ESCAPES.values())))
def test_escapes_are_undone_exactly(text, mangle):
    assert clean_texts([mangle(text)], Steps()) == [text]


@pytest.mark.parametrize(
    ("mangled", "clean"),
    [
        (r"@quillfen \xf0\x9f\x98\x8d\nlove it", "@quillfen 😍\nlove it"),
        (r"b'cut short \xf0\x9f'", "cut short \ufffd"),
        (r"late \U0001F621", "late 😡"),
        ("<U+D83D><U+DE21> <U+D83D> <U+FFFFFFFF>", "😡 \ufffd \ufffd"),
        ("don<92>t go to the caf<e9>", "don’t go to the café"),
        ("don\x92t", "don’t"),
        ("РѕС‡РµРЅСЊ РїР»РѕС…Рѕ", "очень плохо"),
        ("Ð¾Ñ‡ÐµÐ½ÑŒ", "очень"),
        ('so good <a href="/tags/tram">#<span>tram</span></a>', "so good #tram"),
    ],
)
def test_partial_damage_is_repaired(mangled, clean):
    assert clean_texts([mangled], Steps()) == [clean]


@pytest.mark.parametrize(
    "text",
    [
        "b'day at Sam's, it was 'fun'",
        "I <3 it > you <sigh> <ad> <dd> a<b and c>d",
        "so true </sarcasm>",
        r"C:\new\xmas :\ ",
        "NÃO, l’été à São Paulo… «Ні» الخدمة 最高",
    ],
)
def test_a_clean_text_stays_as_it_is(text):
    assert clean_texts([text], Steps()) == [text]


@given(st.lists(st.sampled_from([*"b'\"\\<>/xUu+0edÃ©â€ \n", "<ed>", "<U+D83D>", r"\ud83d", r"\N{", "</p>"])))
def test_no_damage_raises(pieces):
    text = "".join(pieces)
    assert len(tokenise([text, f"b'{text}'", None])) == 3


def test_clean_texts_do_not_import_the_repair_library():
    texts = ["I <3 café 😍 don’t", "الخدمة", "<b>a</b>"]
    program = f"import sys; from moodline.text import tokenise; tokenise({texts})"
    subprocess.run([sys.executable, "-c", f"{program}; assert 'ftfy' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#WorstAirlineEver!", "HASH_worstairlineever worst airline ever !"),
        ("#USAirwaysFAIL", "HASH_usairwaysfail us airways fail"),
        ("#_not__good2015", "HASH__not__good2015 not good 2015"),
        ("#ÉtéRaté #Sooo", "HASH_étératé été raté HASH_soo soo"),
        ("#خدمة_سيئة", "HASH_خدمة_سيئة خدمة سيئة"),
        ("#1 #_", "HASH_1 1 HASH__"),
    ],
)
def test_a_hashtag_also_counts_as_its_words(text, expected):
    tokens = tokenise([f"so {text}"])
    assert tokens.lists() == [["so", *expected.split()]]
    assert (tokens.has(Flag.HASHTAG) | tokens.has(Flag.PUNCTUATION))[1:].all()


def test_hashtags_that_are_a_texts_only_words_read_as_without_the_sign():
    texts = ["#happy", "so #happy", "@quillfen #rude #late! 😡", "#NotAgain #late", "#_"]
    expected = [
        "happy",
        "so HASH_happy happy",
        "@quillfen rude late ! 😡",
        "HASH_notagain not again late",
        "HASH__",
    ]
    assert list(map(" ".join, tokenise(texts).lists())) == expected


def test_a_transformer_reads_hashtags_as_words_only_with_that_step():
    texts = ["b'#WorstAirlineEver &amp; #not_good'"]
    assert clean_texts(texts, Steps()) == ["#Worst Airline Ever & #not good"]
    assert clean_texts(texts, OFF) == ["b'#WorstAirlineEver & #not_good'"]


def test_keys_and_near_duplicate_hashes_ignore_the_new_steps():
    assert len(set(keys_of(["b'great'", "great"]))) == len(set(normalise(["b'great'", "great"]).hashes)) == 2
    assert len(set(normalise(["great #WorstEver", "great"]).hashes)) == 1


def test_a_model_labels_mangled_texts_as_it_does_clean_ones():
    train = ["great", "love it 😍", "thank you", "worst", "so rude 😡", "awful"] * 5
    model = moodline.classifier("fast").fit(train, (["positive"] * 3 + ["negative"] * 3) * 5)
    positive = ["b'great'", r"b'\xf0\x9f\x98\x8d'", "<U+0001F60D>", "#great", "<p>thank you</p>"]
    negative = [r"b'@quillfen \xf0\x9f\x98\xa1'", "<U+0001F621>", "#rude", "#WorstAirlineEver", "ðŸ˜¡"]
    assert model.predict(positive + negative).tolist() == ["positive"] * 5 + ["negative"] * 5


def test_a_model_stored_before_these_steps_does_without_them(request):
    model = Model.load(request.config.rootpath / "tests" / "models" / "format-1")
    assert (model.predict_proba(["b'love it'"]) != model.predict_proba(["love it"])).any()


@pytest.mark.parametrize(
    "text",
    ["late\nAgain\nno excuse", "late\n\nagain", "look\nhttps://example.com/a", "so\r\n#late", "late\n"],
)
def test_line_ends_that_a_dump_escaped_join_no_word(text):
    assert tokenise(repr(text)[1:-1]).lists() == tokenise(text).lists()


@pytest.mark.parametrize("text", [r"day\night", r"wired w\nothing", r"in C:\new\notes", r"this\Nothing"])
def test_a_backslash_between_words_stays(text):
    assert tokenise(text).lists() == tokenise(text, OFF).lists()
