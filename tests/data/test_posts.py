"""Posts as X, twarc, snscrape, Mastodon and Bluesky give them."""

import json
import tracemalloc
import zipfile
from collections import deque

import pandas as pd
import pytest

from moodline.data import files
from moodline.data.files import File
from moodline.data.formats.detect import open_reader
from moodline.errors import MoodlineError
from moodline.settings import ReadOptions
from tests.data.exports import SAMPLES, posts, save_document, save_lines, score, scored_texts, values_of
from tests.data.tables import pairs, read, save, set_aside

ID, TIME, WHOLE = "1234567890123456789", "2024-03-05T10:00:00Z", "the tram was late & cold"
POST = (ID, TIME, "quillfen", WHOLE)
CUT = "RT @shop_a: the tram was…"
HTML = '<p>the <a href="https://masto.example/tags/tram"><span>tram</span></a> was late &amp; cold</p>'

V1 = {"created_at": TIME, "id_str": ID, "text": WHOLE, "lang": "en", "user": {"screen_name": "quillfen"}}
V1_LONG = V1 | {"text": CUT, "extended_tweet": {"full_text": WHOLE}}
V2 = {"id": ID, "created_at": TIME, "author_id": "7", "text": WHOLE, "lang": "en"}
V2_RETWEET = V2 | {"text": CUT, "referenced_tweets": [{"type": "retweeted", "id": "5"}]}
USER = {"id": "7", "username": "quillfen"}
ORIGINAL = {"id": "5", "text": "the tram was…", "note_tweet": {"text": WHOLE}}
INCLUDES = {"users": [{"id": "8", "username": "shop_a"}, USER], "tweets": [ORIGINAL]}
V2_PAGE = {"data": [V2], "includes": INCLUDES, "meta": {"result_count": 1}}
SCRAPED = {"id": ID, "date": TIME, "renderedContent": CUT, "user": USER}
STATUS = {"id": ID, "created_at": TIME, "content": HTML, "reblog": None, "account": {"acct": "quillfen"}}
NOTE = {"id": ID, "type": "Note", "published": TIME, "attributedTo": "quillfen", "content": HTML}
SKY_RECORD = {"$type": "app.bsky.feed.post", "createdAt": TIME, "text": WHOLE}
SKY = {"uri": ID, "author": {"did": "did:plc:a", "handle": "quillfen"}, "record": SKY_RECORD, "likeCount": 2}
WEB = {
    "rest_id": ID,
    "core": {"user_results": {"result": {"core": {"screen_name": "quillfen"}}}},
    "legacy": {"created_at": TIME, "full_text": WHOLE},
}
WEB_CUT = WEB["legacy"] | {"full_text": CUT}
WEB_LONG = WEB | {"legacy": WEB_CUT, "note_tweet": {"note_tweet_results": {"result": {"text": WHOLE}}}}
APIFY = {"id": ID, "twitterUrl": "", "text": WHOLE, "createdAt": TIME, "author": {"userName": "quillfen"}}
NOTIFICATION = {
    "id": "5",
    "type": "mention",
    "created_at": "",
    "account": STATUS["account"],
    "status": STATUS,
}

RECORDS = {
    "v1.1": V1,
    "v1.1 extended mode": {key.replace("text", "full_text"): value for key, value in V1.items()},
    "v1.1 long": V1_LONG,
    "v1.1 retweet": V1 | {"text": CUT, "retweeted_status": V1_LONG | {"id_str": "5"}},
    "v1.1 quotation": V1 | {"quoted_status": V1 | {"text": "another's words"}},
    "v1.1 rounded id": V1 | {"id": 1234567890123456800},
    "v1.1 search": {"statuses": [V1], "search_metadata": {"count": 1}},
    "v1.1 timeline": [V1],
    "v2 page": V2_PAGE,
    "v2 partial page": V2_PAGE | {"errors": [{"title": "Not Found Error"}]},
    "v2 note": V2_PAGE | {"data": [V2 | ORIGINAL | {"id": ID}]},
    "v2 retweet": V2_PAGE | {"data": [V2_RETWEET]},
    "v2 reply": V2_PAGE | {"data": [V2 | {"referenced_tweets": [{"type": "replied_to", "id": "8"}]}]},
    "v2 stream": {"data": V2_RETWEET, "includes": INCLUDES, "matching_rules": [{"id": "1", "tag": "tram"}]},
    "twarc flattened": V2_RETWEET | {"author": USER, "referenced_tweets": [{"type": "retweeted"} | ORIGINAL]},
    "website": WEB,
    "website, long": {"__typename": "TweetWithVisibilityResults", "tweet": WEB_LONG},
    "website, retweet": WEB
    | {"legacy": WEB_CUT | {"retweeted_status_result": {"result": {"tweet": WEB_LONG}}}},
    "Zeeschuimer": {"item_id": ID, "timestamp_collected": 1709632800000, "data": WEB_LONG},
    "Apify, cut fullText": APIFY | {"fullText": WHOLE[:9]},
    "Apify, cut text": APIFY | {"text": WHOLE[:9], "fullText": WHOLE},
    "Apify retweet": APIFY | {"text": CUT + CUT, "retweet": APIFY | {"id": "5"}},
    "twitterapi.io": {"tweets": [APIFY | {"text": CUT, "retweeted_tweet": APIFY}], "has_next_page": False},
    "Mastodon mention": NOTIFICATION,
    "snscrape": SCRAPED | {"rawContent": WHOLE},
    "old snscrape": SCRAPED | {"content": CUT, "retweetedTweet": {"content": WHOLE}},
    "Mastodon": STATUS,
    "Mastodon boost": STATUS | {"content": "", "reblog": STATUS | {"id": "5"}},
    "Mastodon timeline": [STATUS],
    "Mastodon search": {"accounts": [{"acct": "shop_a"}], "statuses": [STATUS], "hashtags": []},
    "Mastodon outbox": {
        "id": "outbox.json",
        "orderedItems": [
            {"id": f"{ID}/activity", "type": "Create", "object": NOTE},
            {"type": "Announce", "object": "https://masto.example/5"},
        ],
    },
    "Bluesky post": SKY,
    "Bluesky search": {"posts": [SKY], "cursor": "1"},
    "Bluesky feed": {"feed": [{"post": SKY, "reply": {"parent": SKY | {"record": {"text": "why so?"}}}}]},
}


@pytest.mark.parametrize("name", RECORDS)
def test_each_shape_gives_id_time_author_and_whole_text(tmp_path, name):
    record = RECORDS[name]
    assert posts(save_document(tmp_path, record), tmp_path) == [POST]
    assert posts(save_document(tmp_path, [record] * 2), tmp_path) == [POST] * 2
    assert posts(save_lines(tmp_path, [record] * 3), tmp_path) == [POST] * 3
    assert posts(save(tmp_path, json.dumps(record, indent=1) * 2, "appended"), tmp_path) == [POST] * 2


@pytest.mark.parametrize(
    "name", ["tweets.js", "twarc-pages.jsonl", "twarc-one-page.jsonl", "stream-v1.jsonl"]
)
def test_the_samples_give_their_sixty_whole_tweets(tmp_path, name):
    texts = scored_texts(SAMPLES / name, tmp_path)
    assert [f"@quillfen{n} the " in text for n, text in enumerate(texts)] == [True] * 60


def test_an_outbox_gives_plain_text(tmp_path):
    assert scored_texts(SAMPLES / "outbox.json", tmp_path)[:2] == ["so good #tram", "love it #tram"]


def test_jetstream_gives_its_posts_and_no_other_event(tmp_path):
    def event(collection, **commit):
        return {"did": "did:plc:a", "time_us": 1, "commit": {"collection": collection, "rkey": "k"} | commit}

    events = [
        *[event("app.bsky.feed.like", record={"createdAt": TIME})] * 20,
        {"did": "did:plc:a", "time_us": 1, "kind": "identity", "identity": {"handle": "quillfen"}},
        event("app.bsky.feed.post", operation="delete"),
        event("example.chat.message", record={"text": "not a post"}),
        event("app.bsky.feed.post", record=SKY_RECORD),
    ]
    assert posts(save_lines(tmp_path, events), tmp_path) == [
        ("at://did:plc:a/app.bsky.feed.post/k", TIME, "did:plc:a", WHOLE)
    ]


@pytest.mark.parametrize(
    ("notice", "record"),
    [
        ({"delete": {"status": {"id_str": "5"}}}, V1),
        ({"limit": {"track": 12}}, V1),
        ({"noResults": True}, APIFY),
        ({"type": "mock_tweet", "id": -1, "text": "a word on pricing"}, APIFY),
        ({"tweets": [], "has_next_page": False, "next_cursor": ""}, APIFY),
        (NOTIFICATION | {"type": "favourite"}, NOTIFICATION),
        (NOTIFICATION | {"type": "follow", "status": None}, NOTIFICATION),
        ({"meta": {"result_count": 0}, "__twarc": {}}, V2_PAGE),
        ({"errors": [{"title": "operational-disconnect"}]}, V2_PAGE),
    ],
)
def test_notices_and_empty_pages_add_no_rows_and_are_counted(tmp_path, notice, record):
    rows, summary = score(save_lines(tmp_path, [notice, notice, record, notice]), tmp_path)
    assert ([row["text"] for row in rows], summary.choices["records that are not posts"]) == ([WHOLE], "3")


@pytest.mark.parametrize("page", [{"meta": {"result_count": 0}}, {"statuses": [], "search_metadata": {}}])
def test_an_empty_page_alone_gives_no_rows(tmp_path, page):
    assert posts(save_document(tmp_path, page), tmp_path) == []


def test_pages_longer_than_a_block_are_still_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    path = save_lines(tmp_path, [{"meta": {"result_count": 0}}, V2_PAGE, V2_PAGE])
    rows, summary = score(save(tmp_path, path.read_text() + '{"data": [{"id": "9', "pages"), tmp_path)
    assert ([row["text"] for row in rows[:2]], summary.malformed_lines) == ([WHOLE] * 2, [4])


def test_a_quarantined_post_names_its_pages_line_and_holds_only_itself(tmp_path):
    page = V2_PAGE | {"data": [V2 | {"label": "neg"}, V2 | {"id": "2"}]}
    dataset = read(save_lines(tmp_path, [page, page]))
    assert (pairs(dataset), set_aside(dataset)) == ([(WHOLE, "neg")] * 2, [(1, "no label"), (2, "no label")])
    assert json.loads(dataset.quarantine["content"][0].as_py())["id"] == "2"


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("v1.1", "user.screen_name", "quillfen"),
        ("v2 page", "lang", "en"),
        ("v2 stream", "lang", "en"),
        ("v2 stream", "data.lang", "en"),
        ("twarc flattened", "author.username", "quillfen"),
        ("Bluesky feed", "author", "quillfen"),
        ("Bluesky search", "likeCount", "2"),
    ],
)
def test_a_posts_other_fields_can_be_named(tmp_path, name, column, value):
    assert values_of(save_lines(tmp_path, [RECORDS[name]] * 2), column) == [value]


def test_the_output_keeps_every_value_and_a_named_text_is_obeyed(tmp_path):
    tweet = V1_LONG | {"id": int(ID), "full_text": "as I chose"}
    (row,), _ = score(save_lines(tmp_path, [tweet]), tmp_path, text="full_text")
    added = {"text": WHOLE, "previous_text": CUT, "author": "quillfen", "predicted_label": "as I chose"}
    assert row == tweet | added


@pytest.mark.parametrize(
    "record",
    [
        {"id": "1", "text": WHOLE, "limit": {"track": 1}, "errors": [{"line": 2}]},
        {"text": WHOLE, "data": [{"id": "1", "text": "a reply"}], "meta": {"result_count": 1}},
        {"errors": [{"line": 2}], "item": {"words": WHOLE}},
        {"meta": {"text": WHOLE}},
        {"tweet": {"id": 1, "text": WHOLE}, "author": {"name": "quillfen"}},
        {"type": "Announce", "id": 1, "content": WHOLE, "account": "savings"},
    ],
)
def test_a_file_that_only_resembles_a_shape_is_unchanged(tmp_path, record):
    rows, _ = score(save_lines(tmp_path, [record] * 3), tmp_path)
    assert rows == [record | {"predicted_label": WHOLE}] * 3


@pytest.mark.parametrize("odd", [None, 5, "x", [], [5], [{"id": [], "type": "retweeted"}], {"users": 5}])
def test_a_field_of_the_wrong_type_harms_no_other_record(tmp_path, odd):
    pages = [V2_PAGE | {key: odd} for key in V2_PAGE] + [
        V2_PAGE | {"data": [V2 | {"referenced_tweets": odd}]}
    ]
    assert scored_texts(save_lines(tmp_path, [V2_PAGE, *pages]), tmp_path).count(WHOLE) == 4


@pytest.mark.parametrize("nested", [["late", "bus"], {"en": "late bus"}])
def test_a_list_or_object_is_never_a_text(tmp_path, nested):
    good, bad = {"text": WHOLE, "label": "neg"}, {"text": nested, "label": "neg"}
    path = save_lines(tmp_path, [good, good, bad])
    assert set_aside(read(path)) == [(3, "the text is a list or object")]
    assert scored_texts(path, tmp_path) == [WHOLE, WHOLE, None]


@pytest.mark.parametrize("option", [None, "comments"])
def test_a_column_of_lists_is_refused_as_texts(tmp_path, option):
    with pytest.raises(MoodlineError, match=r"JSON lists or objects|pieces of JSON"):
        score(save_lines(tmp_path, [{"comments": [{"body": WHOLE}]}] * 2), tmp_path, text=option)


def test_a_mastodon_archive_gives_only_its_outbox(tmp_path):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("outbox.json", json.dumps(RECORDS["Mastodon outbox"]))
        archive.writestr("actor.json", json.dumps({"type": "Person", "summary": HTML}))
        archive.writestr("likes.json", json.dumps({"orderedItems": ["https://masto.example/5"]}))
    assert posts(tmp_path / "archive.zip", tmp_path) == [POST]


@pytest.mark.parametrize("form", ["pages", "archive"])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, form):
    def peak(count):
        if form == "pages":
            path = save_lines(tmp_path, [V2_PAGE | {"data": [V2] * 10}] * (count // 10))
        else:
            path = save(tmp_path, "window.YTD.tweets.part0 = " + json.dumps([{"tweet": V1}] * count))
        tracemalloc.start()
        try:
            deque(open_reader(File("export", path), ReadOptions()).batches([0], whole=True), maxlen=0)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(files, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr("moodline.data.formats.objects._BATCH_RECORDS", 100)
    small = peak(1_500)
    assert peak(6_000) < 1.5 * small


def test_a_list_of_records_is_no_notice_whatever_it_is_called(tmp_path):
    assert scored_texts(save_document(tmp_path, {"errors": [{"text": WHOLE}]}), tmp_path) == [WHOLE]


def test_a_label_added_to_a_post_is_not_confused_with_blueskys_own_labels(tmp_path):
    assert (
        pairs(read(save_lines(tmp_path, [SKY | {"labels": [], "label": "neg"}] * 3))) == [(WHOLE, "neg")] * 3
    )


def test_a_folder_of_pages_is_scored_though_their_fields_differ(tmp_path):
    save_document(tmp_path, V2_PAGE | {"data": [V2 | {"geo": None}]}, "1.json")
    save_document(tmp_path, V2_PAGE | {"data": [V2_RETWEET | {"geo": {"place_id": "a"}}]}, "2.json")
    save_document(tmp_path, {"meta": {"result_count": 0}}, "3.json")
    rows, _ = score(tmp_path, tmp_path)
    assert [(row["text"], row["geo"]) for row in rows] == [(WHOLE, None), (WHOLE, {"place_id": "a"})]


TWEETS = [{"id": str(n), "text": f"{WHOLE} {n}"} for n in range(3)]


@pytest.mark.parametrize(
    "envelope",
    [
        {"status": "success", "message": "Tweets fetched successfully", "data": TWEETS},
        {"statusText": "All is well", "errors": [{"message": "one is gone"}], "results": TWEETS},
        {"error_message": "", "data": {"message": "Found three", "count": 3, "tweets": TWEETS}},
        {"message": "Found three", "tweets": [tweet["text"] for tweet in TWEETS]},
        {"message": "Found three", "statuses": [V1 | tweet for tweet in TWEETS]},
    ],
)
def test_an_envelopes_message_does_not_replace_its_tweets(tmp_path, envelope):
    assert scored_texts(save_document(tmp_path, envelope), tmp_path) == [tweet["text"] for tweet in TWEETS]


@pytest.mark.parametrize("page", [V2_PAGE, {"data": [{"text": WHOLE}]}])
@pytest.mark.parametrize("write", [save_lines, save_document])
def test_several_envelopes_give_their_tweets(tmp_path, page, write):
    assert scored_texts(write(tmp_path, [page | {"message": "Found one"}] * 2), tmp_path) == [WHOLE] * 2


@pytest.mark.parametrize(
    "tweet",
    [
        {"text": WHOLE, "hashtags": [{"text": "tram"}], "replies": TWEETS},
        {"message": WHOLE, "mentions": [{"name": "shop_a"}], "tags": ["tram"]},
        {"text": WHOLE, "results": [{"score": 1}]},
    ],
)
def test_one_tweet_with_lists_is_one_row(tmp_path, tweet):
    assert scored_texts(save_document(tmp_path, tweet), tmp_path) == [WHOLE]


@pytest.mark.parametrize("document", [{"text": WHOLE, "data": TWEETS}, {"message": WHOLE, "found": TWEETS}])
def test_what_may_be_a_tweet_or_an_envelope_is_refused(tmp_path, document):
    with pytest.raises(MoodlineError, match="could be one post"):
        score(save_document(tmp_path, document), tmp_path)


def node(name, **links):
    return {"post": SKY | {"record": SKY_RECORD | {"text": f"this is {name}"}}, **links}


@pytest.mark.parametrize("form", ["document", "lines", "bare"])
def test_a_bluesky_thread_gives_every_post_once_and_counts_the_missing(tmp_path, form):
    gone, blocked = {"uri": ID, "notFound": True}, {"uri": ID, "blocked": True, "author": {"did": "a"}}
    replies = [node("d", replies=[node("e", replies=[]), blocked]), node("f")]
    thread = node("c", parent=node("b", parent=node("a", parent=gone)), replies=replies)
    path, copies = {
        "document": (save_document(tmp_path, {"thread": thread, "threadgate": {"uri": ID}}), 1),
        "lines": (save_lines(tmp_path, [{"thread": thread}] * 2), 2),
        "bare": (save_document(tmp_path, [thread], "bare.json"), 1),
    }[form]
    rows, summary = score(path, tmp_path)
    assert [row["text"][-1] for row in rows] == [*"abcdef"] * copies
    assert summary.choices["records that are not posts"] == str(2 * copies)
    assert json.dumps(rows).count("this is e") == json.dumps(rows).count("this is c")


def test_a_long_thread_is_read_and_an_endless_one_is_refused(tmp_path):
    def chain(length):
        opening = json.dumps(node("a"))[:-1] + ', "parent": '
        return save(tmp_path, '{"thread": ' + opening * length + "null" + "}" * (length + 1), "thread.json")

    assert len(scored_texts(chain(700), tmp_path)) == 700
    with pytest.raises(MoodlineError, match="Too deeply nested"):
        score(chain(50_000), tmp_path)


@pytest.mark.parametrize("value", [7, 1.5, True])
def test_a_malformed_line_is_kept_where_the_texts_are_not_strings(tmp_path, monkeypatch, value):
    monkeypatch.setattr(files, "BLOCK_BYTES", 100)
    path = save(tmp_path, (json.dumps({"id": 1, "text": value}) + "\n") * 30 + '{"id": 2, "te\n', "t.jsonl")
    rows, summary = score(path, tmp_path, text="text")
    assert ([row["text"] for row in rows], summary.malformed_lines) == (
        [value] * 30 + ['{"id": 2, "te'],
        [31],
    )


def test_a_repositorys_record_has_the_account_in_its_address_as_author(tmp_path):
    uri = "at://did:plc:a/app.bsky.feed.post/k"
    page = {"records": [{"uri": uri, "value": SKY_RECORD}]}
    assert posts(save_document(tmp_path, page), tmp_path) == [(uri, TIME, "did:plc:a", WHOLE)]


@pytest.mark.parametrize("write", [save_lines, save_document])
def test_tweets_that_were_encoded_as_json_twice_are_read(tmp_path, write):
    assert posts(write(tmp_path, [json.dumps(V1_LONG)] * 2), tmp_path) == [POST] * 2


def test_tweets_that_pandas_saved_by_column_are_not_one_tweet(tmp_path):
    frame = pd.DataFrame([V1, V1_LONG]).assign(id=ID)
    assert posts(save(tmp_path, frame.to_json(), "tweets.json"), tmp_path) == [POST] * 2


@pytest.mark.parametrize("name", ["v1.1 long", "v1.1 retweet", "old snscrape", "Apify retweet"])
@pytest.mark.parametrize("form", ["frame", "dots", "slashes"])
def test_posts_flattened_into_a_table_give_their_whole_texts(tmp_path, name, form):
    own = "content" if "content" in RECORDS[name] else "text"
    records = [RECORDS[name], {own: "all of it is here"}]
    frame = pd.json_normalize(records, sep="/" if form == "slashes" else ".")
    source = frame if form == "frame" else save(tmp_path, frame.to_csv(na_rep="NA"))
    rows, _ = score(source, tmp_path)
    assert [row["predicted_label"] for row in rows] == [WHOLE, "all of it is here"]
    assert [row[own] for row in rows] == list(frame[own])


def test_a_flattened_column_is_found_however_its_name_is_spelt(tmp_path):
    path = save(tmp_path, "Text, Retweeted Status.Text\n" + f"{CUT},{WHOLE}\n" * 3)
    assert scored_texts(path, tmp_path) == [WHOLE] * 3


def test_a_saved_event_stream_is_not_scored_as_lines_of_text(tmp_path):
    events = ":)\n" + f"event: update\ndata: {json.dumps(STATUS)}\n\n:thump\nevent: delete\ndata: 5\n\n" * 3
    with pytest.raises(MoodlineError, match="pieces of JSON"):
        score(save(tmp_path, events, "stream.txt"), tmp_path)


@pytest.mark.parametrize(("other", "text"), [("__twarc.version", "late\nagain"), ("path", r"late\nagain")])
def test_the_line_ends_that_twarc_csv_escapes_are_restored(tmp_path, other, text):
    path = save(tmp_path, f"id,text,{other}\n" + "5,late\\nagain,2.14.0\n" * 3)
    assert scored_texts(path, tmp_path) == [text] * 3


@pytest.mark.parametrize(
    "record", [V1, APIFY | {"type": "tweet"}, WEB | {"user": {"label": {"kind": "bot"}}}]
)
def test_a_platforms_own_field_is_never_guessed_to_be_the_label(tmp_path, record):
    records = [record | {"withheld_copyright": n % 2 == 0} for n in range(10)]
    with pytest.raises(MoodlineError, match="holds posts without labels"):
        read(save_lines(tmp_path, records))
    assert pairs(read(save_lines(tmp_path, [record | {"mine": "neg"}] * 3))) == [(WHOLE, "neg")] * 3


@pytest.mark.parametrize("name", ["tweet_type", "truncated", "isRetweet", "possibly_sensitive", "timezone"])
def test_nor_is_one_in_a_table_of_posts(tmp_path, name):
    frame = pd.DataFrame({"id": range(10), "text": WHOLE, name: [0, 1] * 5})
    with pytest.raises(MoodlineError, match="looks like the label"):
        read(frame)
    assert read(frame.assign(stance=["for", "against"] * 5)).label_counts == {"against": 5, "for": 5}
