import string
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodline.config.credentials import secret_locations, without_credentials
from moodline.data.sources import describe
from moodline.settings import Settings

# Secrets are spelt in capitals and the rest in small letters, so that any piece that is left shows.
CAPITALS = set(string.ascii_uppercase)
secrets = st.text("ABZ09 !\"#$%&'()*+,-/:;<=>?@[\\]^_`{|}~é\t", max_size=12).map("S{}T".format)
tokens = st.text("ABZ09-_.", max_size=8).map("T{}".format)
schemes = st.sampled_from(["http", "https", "s3", "sftp", "postgresql+psycopg2", "zip://a.csv::https"])
hosts = st.sampled_from(["example.com", "127.0.0.1:8000", "localhost:80", "[::1]:80", "bucket", "store:9000"])
paths = st.lists(st.text("abz09-_.=", min_size=1, max_size=6), max_size=3).map("/".join)
users = st.just("") | tokens.map("{}@".format) | st.builds("{}:{}@".format, tokens, secrets)
queries = st.just("") | st.builds("{}token={}".format, st.sampled_from(["?", "#", "?v=1&", "?v#"]), secrets)


@settings(max_examples=1000)
@given(schemes, users, hosts, paths, queries)
def test_no_piece_of_a_secret_survives(scheme, user, host, path, query):
    url = f"{scheme}://{user}{host}/{path}{query}"
    shown = without_credentials(url)
    assert not CAPITALS & set(shown)
    assert describe(url) == without_credentials(shown) == shown
    assert bool(secret_locations(Settings(source=url))) == bool(user or query)


@given(schemes, tokens, secrets, hosts, paths, secrets)
def test_a_well_formed_address_loses_only_its_secrets(scheme, user, password, host, path, token):
    url = f"{scheme}://{user}:{quote(password, '')}@{host}/{path}?token={quote(token, '')}"
    sentence = "No answer from {} (refused). Is it up? See #4."
    assert without_credentials(url) == f"{scheme}://{host}/{path}"
    assert without_credentials(sentence.format(url)) == sentence.format(f"{scheme}://{host}/{path}")


@given(schemes, users, hosts)
def test_any_password_is_found_inside_a_sentence(scheme, user, host):
    assert not CAPITALS & set(without_credentials(f"no answer from '{scheme}://{user}{host}/a': try again"))


@pytest.mark.parametrize(
    "location",
    [
        "hf://datasets/org/name@v1/x.csv",
        "https://example.com:8443/@shop/a.csv",
        "abfs://container@account.dfs.core.windows.net/a.csv",
        "github://org:repo@v1/a.csv",
        "s3://bucket/day?.csv",
        "s3://bucket/me@example.com/export #2.csv",
        "file:///data/10:30/a@b.csv",
        "drops/what?#1 me:you@home.csv",
        "Why? Ask @me.",
        "exports/10:30@home/a.csv",
        "/var/lib/mysql/10:30@home.csv",
        "C:/data/a:b@c.csv",
        "github://org:repo@v1.2/a.csv",
        "tweets/password=reset/a.csv",
    ],
)
def test_a_location_without_secrets_stays_as_it_is(location):
    assert describe(location) == without_credentials(location) == location


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:pass word@example.com/a.csv", "https://example.com/a.csv"),
        ("https://example.com/my file.csv#access_token=a b", "https://example.com/my file.csv"),
        ("https://example.com/a.csv?bare-token", "https://example.com/a.csv"),
        (
            "https://me:12/34@example.com/name@v1/a.csv?to=me@example.com/x",
            "https://example.com/name@v1/a.csv",
        ),
        ("https://me@example.org:word@example.com/a.csv", "https://example.com/a.csv"),
        ("s3://key:se/c?r@et@bucket/a.csv", "s3://bucket/a.csv"),
        (" HTTPS:/me:word@example.com/a.csv?sig=1", " HTTPS:/example.com/a.csv"),
        ("Retries exceeded with url: /api?sig=1 (refused)", "Retries exceeded with url: /api (refused)"),
    ],
)
def test_odd_addresses_keep_their_host_and_path(text, shown):
    assert without_credentials(text) == shown


@given(
    st.sampled_from(["postgresql", "postgress", "mysql+pymysql", "jdbc:postgresql"]),
    st.sampled_from([":/", "//", "/", ":", ":///", ";//", ":\\\\"]),
    secrets,
    hosts,
)
def test_a_mistyped_address_loses_its_password(scheme, separator, password, host):
    location = f"{scheme}{separator}me:{password}@{host}/db"
    assert not CAPITALS & set(describe(location) + without_credentials(f"no answer from '{location}'"))
    assert secret_locations(Settings(source=location))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("host=db password=SECRET user=me", "host=db user=me"),
        (r"host=db password = 'S E\' x=T' user=me", "host=db user=me"),
        ("Server=db;Uid=me;Pwd=SEC RET;", "Server=db;Uid=me"),
        ("postgresql:/db/social?password=SECRET", "postgresql:/db/social"),
        ("me:SECRET@localhost/social", "localhost/social"),
        ("pg//me:SECRET@db:5432/social", "pg//db:5432/social"),
        ("/home/me/postgresql/me:SECRET@db/social", "/home/me/postgresql/db/social"),
        ("/home/me/password=SECRET host=db", "/home/me host=db"),
        ("/home/me/postgresql/me:SECRET@db:5432/social", "/home/me/postgresql/db:5432/social"),
    ],
)
def test_other_ways_to_name_a_database_lose_the_password(text, shown):
    assert without_credentials(text) == shown


@given(
    st.sampled_from(["postgresql://", "postgress://", "mysql+pymysql:/", "postgresql//", "https://"]),
    st.sampled_from(["me:{}", "me:{}/db", "me:{}db:5432/x", "db@me:{}/x", "me@db:{}/x", "db:5432:{}/x"]),
    secrets.filter(lambda secret: "@" not in secret),
)
def test_an_address_with_a_password_in_place_of_its_port_loses_it(scheme, rest, password):
    location = scheme + rest.format(password)
    assert not CAPITALS & set(describe(location))
    assert secret_locations(Settings(source=location))


@given(st.sampled_from(["", "//", "/home/me/"]), secrets, hosts | st.just("db"), paths)
def test_an_address_without_a_scheme_loses_its_password(folder, password, host, path):
    location = f"{folder}me:{password}@{host}/{path}"
    assert not CAPITALS & set(describe(location))
    assert secret_locations(Settings(source=location))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql://me:123456/db", "postgresql://me"),
        ("postgresql://db/me:SECRET", "postgresql://db/me"),
        ("me:SECRET@db", "db"),
        ("me:SECRET@tcp(db:3306)/x", "tcp(db:3306)/x"),
        ("jdbc:oracle:thin:me/SECRET@db:1521/x", "jdbc:oracle:db:1521/x"),
        ("no answer from 'postgresql://me:SECRET/db' yet", "no answer from 'postgresql://me yet"),
        ("no answer from me:SECRET@db/x yet", "no answer from db/x yet"),
    ],
)
def test_what_may_be_a_password_is_removed(text, shown):
    assert without_credentials(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://a:5432,b:5433/x",
        "postgresql://[::1]:5432/x",
        "sqlite:///C:/data/a.db",
        "s3://bucket/2024-03-05T10:30:00/a.csv",
        "exports/2024-03-05T10:30@home/a.csv",
        "exports/from:@delta.parquet",
        "exports/to:united@2024.csv.gz",
        "No answer (http://127.0.0.1:4200). Try http://127.0.0.1:4201: it is up.",
        "SELECT body::text FROM t WHERE kind = 'lang:en' AND body LIKE '%@shop%'",
    ],
)
def test_ports_times_and_queries_are_not_taken_for_passwords(text):
    assert without_credentials(text) == text
