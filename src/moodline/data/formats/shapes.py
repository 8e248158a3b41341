"""The table of known exports: where platforms keep their posts, and labelling tools their annotations.

Fields are dotted paths. `|` separates alternatives, of which the first that is present counts. The first
shape that fits a file is used. Shapes only add columns, so a file that fits one by chance loses nothing.
"""

from moodline.data.formats import answers
from moodline.data.formats.annotations import Tool
from moodline.data.formats.fields import has
from moodline.data.formats.posts import (
    Platform,
    bluesky_account,
    jetstream_uri,
    join_includes,
    longer_texts,
    only_fields,
)
from moodline.data.formats.threads import is_missing_post, thread_posts


def _after_original(paths: str, *originals: str) -> str:
    """Put the paths of a retweet's original before those of its own text, which is cut short."""
    return "|".join([*(f"{original}.{path}" for original in originals for path in paths.split("|")), paths])


_X_COLUMNS = {
    "id": "id_str|id",
    "created_at": "created_at",
    "author": "author|author.username|user.screen_name|user.username|author_id",
    "text": _after_original("note_tweet.text|extended_tweet.full_text|full_text|text", "retweeted_status"),
}
_MASTODON_COLUMNS = {
    "id": "id",
    "created_at": "created_at",
    "author": "author|account.acct|account.username",
    "text": _after_original("content", "reblog"),
}
_ARCHIVE_FIELDS = "lang favorite_count retweet_count in_reply_to_status_id_str in_reply_to_screen_name"

PLATFORMS = [
    Platform(
        "X archive",
        requires="parent.tweet.id_str full_text|text",
        wrappers=("tweet",),
        columns=_X_COLUMNS | {name: name for name in _ARCHIVE_FIELDS.split()},
    ),
    Platform(
        "X archive, long posts",
        requires="noteTweetId core.text",
        wrappers=("noteTweet",),
        columns={"id": "noteTweetId", "created_at": "createdAt", "author": "author", "text": "core.text"},
    ),
    Platform(
        "X archive, likes",
        requires="tweetId fullText|expandedUrl",
        wrappers=("like",),
        columns={"id": "tweetId", "created_at": "createdAt", "author": "author", "text": "fullText"},
    ),
    Platform(
        "X API v1.1",
        requires="id|id_str full_text|text id_str|user.screen_name|extended_tweet|retweeted_status",
        pages=("statuses", "results"),
        columns=_X_COLUMNS,
        is_notice=only_fields(
            "delete.status|limit.track|scrub_geo|status_withheld|user_withheld|disconnect.code|warning.code"
            "|search_metadata|errors.0.code"
        ),
    ),
    Platform(
        "X API v2",
        requires="id text author_id|edit_history_tweet_ids|referenced_tweets|note_tweet|__twarc"
        "|parent.meta.result_count|parent.includes|parent.errors|parent.matching_rules|parent.__twarc",
        pages=("data",),
        wrappers=("data",),
        columns=_X_COLUMNS,
        is_notice=only_fields("meta.result_count|errors.0.title|errors.0.parameters"),
        join=join_includes,
    ),
    Platform(
        "X website",
        requires="rest_id legacy.full_text",
        wrappers=("data", "tweet"),
        columns={
            "id": "rest_id",
            "created_at": "legacy.created_at",
            "author": "core.user_results.result.core.screen_name|core.user_results.result.legacy.screen_name"
            "|legacy.user_id_str",
            "text": _after_original(
                "note_tweet.note_tweet_results.result.text|legacy.full_text",
                "legacy.retweeted_status_result.result",
                "legacy.retweeted_status_result.result.tweet",
            ),
        },
    ),
    Platform(
        "Apify or twitterapi.io",
        requires="id twitterUrl createdAt text|fullText",
        pages=("tweets",),
        columns={
            "id": "id",
            "created_at": "createdAt",
            "author": "author|author.userName",
            "text": _after_original("text", "retweet", "retweeted_tweet"),
        },
        is_notice=lambda item: has(item, "noResults|type=mock_tweet"),
        join=longer_texts,
    ),
    Platform(
        "snscrape",
        requires="id date rawContent|renderedContent|outlinks|_type rawContent|content",
        columns={
            "id": "id",
            "created_at": "created_at|date",
            "author": "author|user.username|username",
            "text": _after_original("rawContent|content", "retweetedTweet"),
        },
    ),
    Platform(
        "Mastodon API",
        requires="id content account.acct|account.username",
        pages=("statuses", "ancestors", "descendants"),
        columns=_MASTODON_COLUMNS,
        is_html=True,
    ),
    Platform(
        "Mastodon notifications",
        # The status of a favourite or a boost is the user's own.
        requires="id content account.acct parent.type=mention|parent.type=status|parent.type=quote",
        wrappers=("status",),
        columns=_MASTODON_COLUMNS,
        is_html=True,
        is_notice=lambda item: has(item, "id type account.acct") and "content" not in item,
    ),
    Platform(
        "Mastodon outbox",
        requires="content type=Note|type=Question attributedTo|parent.orderedItems|parent.type=Create",
        pages=("orderedItems",),
        wrappers=("object",),
        columns={"id": "id", "created_at": "published", "author": "attributedTo", "text": "content"},
        is_html=True,
        is_notice=lambda item: item.get("type") == "Announce" and isinstance(item.get("object"), str),
    ),
    Platform(
        "Bluesky",
        requires="uri record.text|value.text",
        pages=("feed", "posts", "records"),
        wrappers=("post",),
        columns={
            "id": "uri",
            "created_at": "record.createdAt|record.created_at|value.createdAt|value.created_at",
            "author": "author|author.handle|author.did|did",
            "text": "record.text|value.text",
        },
        is_notice=is_missing_post,
        join=bluesky_account,
        unfold=thread_posts,
    ),
    Platform(
        "Bluesky Jetstream",
        requires="did time_us commit.record.text commit.collection=app.bsky.feed.post",
        columns={
            "id": "uri",
            "created_at": "commit.record.createdAt",
            "author": "did",
            "text": "commit.record.text",
        },
        is_notice=only_fields("commit.collection|identity|account", besides="did time_us kind"),
        join=jetstream_uri,
    ),
    Platform(
        "API pages",
        requires="text|full_text parent.message",
        pages=("data", "tweets", "posts"),
        columns={"text": "full_text|text"},
    ),
]
TOOLS = [
    Tool(
        "Label Studio",
        requires=r"annotations|completions data\..+",
        data="data.",
        answers=answers.label_studio,
        is_nested=True,
        own_time="created_at",
    ),
    Tool(
        "Label Studio",
        requires="id annotator annotation_id lead_time|updated_at",
        answers=answers.label_studio_flat,
        item="id",
        own_time="created_at",
    ),
    Tool(
        "doccano",
        requires=r"id text annotations annotation_approver|annotations,meta(\..+)?",
        answers=answers.doccano_old,
        is_nested=True,
    ),
    Tool(
        "doccano",
        requires="id label text user annotation_approver",
        answers=answers.doccano,
        item="id",
        own_time="created_at",
    ),
    Tool("doccano", requires="id label text|data Comments|id,data,label", answers=answers.doccano, item="id"),
    Tool(
        "Prodigy",
        requires="_input_hash _task_hash answer",
        answers=answers.prodigy,
        item="_input_hash",
        own_time="_timestamp",
    ),
    Tool("Argilla", requires="annotation annotation_agent prediction_agent", answers=answers.argilla_classic),
    Tool("Argilla", requires=r".+-suggestion external_id", answers=answers.argilla_feedback),
    Tool(
        "Argilla",
        requires=r".+\.(responses|suggestion) .+\.(responses\.(users|status)|suggestion\.(agent|score))",
        answers=answers.argilla_flat,
    ),
    Tool(
        "Argilla",
        requires=r"fields\..+ responses(\..+)? suggestions(\..+)?",
        data="fields.",
        answers=answers.argilla_nested,
    ),
]
