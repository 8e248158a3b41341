"""Turns the records of a platform's export into rows: one for each post, with flat columns added."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from moodline.data.formats.fields import Record, field, first, has, objects_in
from moodline.data.keywords import REMARK_WORDS, TEXT_WORDS
from moodline.text.markup import strip_html

_PAGE_FIELDS = frozenset(
    {"@context", "id", "type", "totalItems", "partOf", "next", "prev", "cursor", "hitsTotal"}
    | {"meta", "includes", "errors", "__twarc", "search_metadata", "has_next_page", "next_cursor"}
)
_SEARCH_FIELDS = ("accounts", "hashtags")
_POST_TEXT_WORDS = TEXT_WORDS - REMARK_WORDS
_RECOGNITION_ITEMS = 5_000
"""Of each record: an outbox is a single one."""


@dataclass(frozen=True)
class Platform:
    """How one platform or scraper writes posts."""

    name: str
    requires: str
    """The fields that identify a post, as `fields.has` reads them. `parent` is the record around it."""
    columns: dict[str, str]
    """Where in a post each flat column is found."""
    pages: tuple[str, ...] = ()
    """The fields in which a page lists its posts."""
    wrappers: tuple[str, ...] = ()
    """The fields that may hold the post, in a record that is not itself one."""
    is_html: bool = False
    is_notice: Callable[[Record], bool] = lambda record: False
    """Recognises what comes between posts, such as a deletion or an empty page."""
    join: Callable[[Record], Callable[[Record], Record]] = lambda page: lambda post: post
    """From a page, makes the function that gives each of its posts the fields that it lacks."""
    unfold: Callable[[Any], Iterable[Any]] = lambda item: (item,)
    """Gives the posts of an item in which they are nested, such as a thread."""

    def rows(self, record: Any) -> tuple[list[Any], int]:
        """Return a record's rows, and the number of notices left out. What is no object stays as it is."""
        items = list(self._items(record))
        join = self.join(record if isinstance(record, dict) else {})
        rows = [
            self._row(item, join(self._post(item))) if isinstance(item, dict) else item
            for item, parent in items
            if not (isinstance(item, dict) and self._is_notice(item) and not self._is_post(item, parent))
        ]
        return rows, len(items) - len(rows)

    def fit(self, records: Sequence[Any]) -> int:
        """Return 2 if most objects are this platform's posts, 1 if all are its notices, and else 0."""
        kinds = Counter(
            "post" if self._is_post(item, parent) else "notice" if self._is_notice(item) else "other"
            for record in records
            for item, parent in islice(self._items(record), _RECOGNITION_ITEMS)
            if isinstance(item, dict)
        )
        return 2 if kinds["post"] > kinds["other"] else int(set(kinds) == {"notice"})

    def _items(self, record: Any) -> Iterator[tuple[Any, Any]]:
        """Yield a record's posts and notices, each with the record around it."""
        return ((each, parent) for item, parent in self._listed(record) for each in self.unfold(item))

    def _listed(self, record: Any) -> Iterator[tuple[Any, Any]]:
        """Yield a page's items, or else the record itself, each with the record around it."""
        if isinstance(record, list) and len(objects_in(record)) == len(record):
            yield from ((item, item) for item in record)
        elif isinstance(record, dict) and any(lists := self._lists(record)):
            # What a user has added to a page, such as its query, belongs to each of its posts.
            added = {
                name: value
                for name, value in record.items()
                if name not in _PAGE_FIELDS and isinstance(value, str | int | float)
            }
            for item in (item for items in lists for item in items):
                if added and isinstance(item, dict):
                    item = item | {name: value for name, value in added.items() if name not in item}
                yield item, record
        else:
            yield record, record

    def _lists(self, record: Record) -> list[list[Any]]:
        lists = [record[name] for name in self.pages if isinstance(record.get(name), list)]
        # A record with a text of its own is a row, whatever it lists.
        return [] if lists and any(isinstance(record.get(name), str) for name in _POST_TEXT_WORDS) else lists

    def _is_notice(self, item: Record) -> bool:
        is_empty_page = self._lists(item) and item.keys() - _PAGE_FIELDS <= {*self.pages, *_SEARCH_FIELDS}
        return bool(is_empty_page) or self.is_notice(item)

    def _post(self, item: Record) -> Record:
        for name in self.wrappers:
            if isinstance(post := item.get(name), dict):
                return post
        return item

    def _is_post(self, item: Record, parent: Any) -> bool:
        post = self._post(item)
        return has(post | {"parent": None if post is parent else parent}, self.requires)

    def _row(self, item: Record, post: Record) -> Record:
        """Add the flat columns. No value is lost: one that is in their way moves to another name."""
        row = dict(item)
        for name, paths in self.columns.items():
            value, own = first(post, paths), row.get(name)
            if name == "text" and self.is_html and isinstance(value, str):
                value = strip_html(value)
            if own is None:
                row[name] = value
            elif value is not None and str(own) != str(value):
                row[name] = value
                if isinstance(own, dict):
                    row |= {f"{name}.{key}": inner for key, inner in own.items()}
                else:
                    row[f"previous_{name}"] = own
        return row


def find_platform(records: Sequence[Any], platforms: Sequence[Platform]) -> Platform | None:
    fits = [platform.fit(records) for platform in platforms]
    return platforms[fits.index(max(fits))] if any(fits) else None


def only_fields(paths: str, besides: str = "") -> Callable[[Record], bool]:
    """Make a test for a record that has one of the paths, and nothing more than a notice or a page has."""
    allowed = {path.partition(".")[0] for path in paths.split("|")} | {*besides.split()} | _PAGE_FIELDS
    return lambda record: record.keys() <= allowed and has(record, paths)


def join_includes(page: Record) -> Callable[[Record], Record]:
    """Look up a v2 tweet's author and retweeted original in its page, unless twarc has put them inline."""
    users, tweets = (
        {str(each.get("id")): each for each in objects_in(field(page, ("includes", kind)))}
        for kind in ("users", "tweets")
    )

    def join(post: Record) -> Record:
        joined = {"user": users.get(str(post.get("author_id")))} | post
        for reference in objects_in(post.get("referenced_tweets")):
            if reference.get("type") == "retweeted":
                joined["retweeted_status"] = tweets.get(str(reference.get("id")), reference)
        return joined

    return join


def longer_texts(_page: Record) -> Callable[[Record], Record]:
    """Take the longer of `text` and `fullText`, since scrapers differ on which of them they cut."""

    def longer(post: Any) -> Record:
        texts = [text for name in ("text", "fullText") if isinstance(text := field(post, (name,)), str)]
        return {"text": max(texts, key=len, default=None)}

    return lambda post: post | longer(post) | {"retweet": longer(post.get("retweet"))}


def bluesky_account(_page: Record) -> Callable[[Record], Record]:
    """Give a post the account that its address names, since a repository's records have no author."""
    return lambda post: post | {"did": str(post.get("uri")).removeprefix("at://").partition("/")[0]}


def jetstream_uri(_page: Record) -> Callable[[Record], Record]:
    """Give a Jetstream event the id that its post has everywhere else on Bluesky."""
    return lambda event: (
        event | {"uri": f"at://{event.get('did')}/app.bsky.feed.post/{first(event, 'commit.rkey')}"}
    )
