import hashlib
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import traceback
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pytest
import sqlalchemy
from pyarrow import parquet

from moodline.config.file import load_settings
from moodline.data import databases, sources
from moodline.data.labelled import read_test_file
from moodline.data.scoring import score_file
from moodline.errors import MoodlineError, TransientError
from moodline.settings import ReadOptions, Settings
from tests.data.tables import ROWS, as_csv, pairs, read, save
from tests.data.test_scoring import by_tea
from tests.operations.faulty import forked
from tests.operations.records import flow_runs
from tests.servers import free_port

PASSWORD = "Hunter@2/x"
BIG_ID = 1234567890123456789


@pytest.fixture(scope="module")
def server():
    """The URL of a PostgreSQL server that asks for a password."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("needs PostgreSQL's server: install `postgresql`")
    # PostgreSQL refuses to run as root, and pytest's folders are closed to other users.
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(found).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "--no-sync", "--auth=md5", "--pwfile=password", "-U", "me", "-E", "UTF8", "--no-locale")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield f"postgresql://me:{quote(PASSWORD, '')}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def execute(url, statement, rows=None):
    engine = sqlalchemy.create_engine(
        url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sqlalchemy.NullPool
    )
    with engine.begin() as connection:
        connection.execute(sqlalchemy.text(statement), rows)


def filled(url, rows=ROWS):
    if url.startswith("postgresql"):
        execute(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    execute(
        url, "CREATE TABLE tweets (id BIGINT, text TEXT, label TEXT, created_at TIMESTAMP WITH TIME ZONE)"
    )
    values = [{"id": BIG_ID + n, "text": text, "label": label} for n, (text, label) in enumerate(rows)]
    execute(url, "INSERT INTO tweets VALUES (:id, :text, :label, '2015-02-24 11:35:52-08:00')", values)
    return url


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.end_to_end)])
def url(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    return filled(f"sqlite:///{tmp_path}/t.db" if is_sqlite else request.getfixturevalue("server"))


@pytest.fixture
def file(tmp_path):
    filled(f"sqlite:///{tmp_path}/t.db")
    return (tmp_path / "t.db").rename(tmp_path / "my tweets #1?.csv")


def test_the_only_table_needs_no_option(url):
    dataset = read(url)
    assert (pairs(dataset), dataset.choices["table"]) == (ROWS, "tweets")
    assert dataset.rows["time"][0].as_py() == datetime(2015, 2, 24, 19, 35, 52, tzinfo=UTC)


def test_a_query_keeps_its_percent_signs_colons_and_semicolons(url):
    query = (
        "SELECT text, label FROM tweets WHERE text LIKE '%soup%' AND text <> ' :a; %s' ORDER BY id; -- soup\n"
    )
    assert pairs(read(url, query=query)) == ROWS[1::6]


def test_one_of_several_tables_or_views_is_chosen_by_name(url):
    execute(url, 'CREATE TABLE "Odd; name" AS SELECT * FROM tweets ORDER BY id LIMIT 3')
    execute(url, "CREATE VIEW few AS SELECT * FROM tweets ORDER BY id LIMIT 2")
    for table in (None, "tweet", "tweets; DROP TABLE tweets"):
        with pytest.raises(MoodlineError, match="set --table to one of Odd; name, few, tweets"):
            read(url, table=table)
    schema = "main" if url.startswith("sqlite") else "public"
    found = [pairs(read(url, table=table)) for table in ("odd; NAME", "few", f"{schema}.tweets")]
    assert found == [ROWS[:3], ROWS[:2], ROWS]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM tweets RETURNING text, label",
        "DROP TABLE tweets",
        "WITH gone AS (DELETE FROM tweets RETURNING *) SELECT * FROM gone",
        "SELECT * FROM tweets; COMMIT; DELETE FROM tweets; COMMIT",
        "VACUUM INTO '{folder}/copy.db'",
        "SELEKT 1",
        ";",
    ],
)
def test_a_query_that_is_no_select_is_refused_and_changes_nothing(url, query, home):
    with pytest.raises(MoodlineError, match="SELECT") as caught:
        read(url, query=query.format(folder=home))
    assert not isinstance(caught.value, TransientError)
    assert (pairs(read(url)), list(home.iterdir())) == (ROWS, [])


@pytest.mark.end_to_end
def test_the_server_itself_refuses_a_select_that_writes(server):
    execute(filled(server), "CREATE SEQUENCE counter")
    with pytest.raises(MoodlineError, match="read-only transaction"):
        read(server, query="SELECT text, label, nextval('counter') FROM tweets")


def test_scoring_keeps_each_column_and_its_type(url, tmp_path):
    score_file(
        url, tmp_path / "out.parquet", by_tea, ReadOptions(query="SELECT id, text, NULL AS x FROM tweets")
    )
    rows = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(row["id"], row["text"], row["x"]) for row in rows] == [
        (BIG_ID + n, text, None) for n, (text, _) in enumerate(ROWS)
    ]


def test_a_join_with_repeated_names_and_an_empty_result_are_handled(url):
    assert (
        pairs(
            read(
                url,
                query="SELECT a.id, b.id, a.text, b.label FROM tweets a JOIN tweets b USING (id) ORDER BY 1",
            )
        )
        == ROWS
    )
    with pytest.raises(MoodlineError, match="has no rows"):
        read(url, query="SELECT * FROM tweets WHERE id = 0")


@pytest.mark.end_to_end
def test_postgresql_types_are_kept_exactly_and_rows_are_streamed(server, tmp_path):
    query = """SELECT text, 12345678901234567890123::numeric AS n, '{"a": {}}'::jsonb AS j, 'ab'::bytea AS b,
        ARRAY[1, 2] AS a, '1 day'::interval AS i, '00000000-0000-0000-0000-000000000001'::uuid AS u,
        (SELECT count(*) FROM pg_cursors WHERE name <> '') AS cursors FROM tweets"""
    score_file(filled(server), tmp_path / "out.parquet", by_tea, ReadOptions(query=query))
    row = parquet.read_table(tmp_path / "out.parquet").to_pylist()[0]
    assert [row[name] for name in "njba"] == ["12345678901234567890123", '{"a": {}}', b"ab", [1, 2]]
    assert (row["u"][-3:], row["cursors"]) == ("001", 1)


def test_a_column_whose_type_changes_late_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_ROWS_PER_FETCH", 2)
    values = [None, None, BIG_ID, 2, 1.5, None, "x", 3]
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute("CREATE TABLE t (text, other)")
        connection.executemany("INSERT INTO t VALUES (CAST(x'7465612069732062ff64' AS TEXT), ?)", zip(values))
    score_file(tmp_path / "t.db", tmp_path / "out.parquet", by_tea, ReadOptions())
    table = parquet.read_table(tmp_path / "out.parquet")
    assert table["other"].to_pylist() == [value and str(value) for value in values]
    assert table["text"][0].as_py() == "tea is b\ufffdd"


def test_a_snapshot_runs_the_query_once_and_its_digest_follows_the_rows(url):
    settings = Settings(source=url, query="SELECT text, label FROM tweets ORDER BY id")
    first = sources.snapshot(settings).source
    execute(url, "UPDATE tweets SET created_at = NULL")
    same = sources.snapshot(settings).source
    execute(url, "UPDATE tweets SET label = 'neutral'")
    assert sources.digest(first) == sources.digest(same) != sources.digest(sources.snapshot(settings).source)
    assert pairs(read(first, query=settings.query)) == ROWS


def test_a_sqlite_file_is_known_by_its_content_and_includes_its_write_ahead_log(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("DELETE FROM tweets WHERE rowid > 5")
        assert pairs(read(file)) == pairs(read(sources.snapshot(Settings(source=file)).source)) == ROWS[:5]


def test_the_output_never_replaces_the_database(file, tmp_path):
    before = hashlib.sha256(file.read_bytes()).digest()
    (tmp_path / "link.csv").symlink_to(file)
    for source, output in [
        (file, file),
        (file, tmp_path / "link.csv"),
        (f"sqlite:///{tmp_path}/link.csv", file),
    ]:
        with pytest.raises(MoodlineError, match="is the input"):
            score_file(source, output, by_tea, ReadOptions())
    assert hashlib.sha256(file.read_bytes()).digest() == before


@pytest.mark.parametrize("location", ["sqlite:///{}/missing.db", "sqlite://", "sqlite://{}/missing.db"])
def test_a_missing_sqlite_file_is_not_created(home, location):
    with pytest.raises(MoodlineError, match="names no SQLite file"):
        read(location.format(home))
    assert not list(home.iterdir())


def test_a_query_is_for_databases_only_but_a_test_file_may_be_plain(file, tmp_path):
    plain, options = save(tmp_path, as_csv()), {"query": "SELECT * FROM tweets LIMIT 9"}
    with pytest.raises(MoodlineError, match="not a database"):
        read(plain, **options)
    taken = sources.snapshot(Settings(source=file, test=plain, **options))
    for test in (plain, taken.test):
        assert pairs(read_test_file(test, taken, read(file, **options))) == ROWS


def test_a_configured_query_applies_to_databases_and_yields_to_options(file, home):
    (home / "moodline.toml").write_text('source = "sqlite:///t.db"\nquery = "SELECT 1"')
    assert load_settings({}).source == f"sqlite:///{home}/t.db"
    others = [{}, {"source": file}, {"source": save(home, as_csv())}, {"table": "tweets"}]
    assert [load_settings(given).query for given in others] == ["SELECT 1", "SELECT 1", None, None]


@pytest.mark.end_to_end
def test_no_error_shows_the_password(server):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        attempts = {
            "authentication failed": server.replace("Hunter", "Hunter9"),
            "does not exist": f"{server}x",
            "database .* does not exist": f"{server}&password=Hunter",
            "failed for user": server.replace("me:", "Hunter:"),
            "percent-encode": server.replace(quote(PASSWORD, ""), "Hunter@Hunter/Hunter"),
            "pip install": server.replace("postgresql:", "postgresql+pg8000:"),
            "invalid": f"{server}?sslmod=Hunter",
            "try again": f"postgres://me:Hunter@127.0.0.1:{held.getsockname()[1]}/db",
        }
        for said, location in attempts.items():
            with pytest.raises(MoodlineError, match=said) as caught:
                read(location)
            assert "Hunter" not in "".join(traceback.format_exception(caught.value))
            assert isinstance(caught.value, TransientError) == (said == "try again")


@pytest.mark.parametrize("rest", ["Hunter/db", "Hunter", "5432:Hunter/db", "424242/db"])
def test_a_password_in_place_of_the_port_is_refused_unseen(rest):
    with pytest.raises(MoodlineError, match="is not a valid address") as caught:
        read(f"postgresql://127.0.0.1:{rest}")
    assert not re.search("Hunter|424242", str(caught.value))


@pytest.mark.end_to_end
def test_every_command_reads_a_server_and_stores_no_password(server, home, prefect):
    filled(server, pairs(read(None))[:600])
    old, new = (f"SELECT * FROM tweets WHERE id {sign} {BIG_ID + 400}" for sign in ("<", ">="))
    commands = {
        "ready to train on": ("check", server),
        "Promoted": ("train", server, "--query", old, "--variants", "fast"),
        "accuracy": ("evaluate", server, "--query", new),
        "Labelled 600 of 600": ("score", server, "--table", "tweets", "-o", home / "out.csv"),
    }
    for said, arguments in commands.items():
        output = forked(*map(str, arguments)).output
        assert (said in output, "Hunter" in output) == (True, False), output
    assert [path for path in home.rglob("*") if path.is_file() and b"Hunter" in path.read_bytes()] == []
    assert "Hunter" not in str(flow_runs(prefect)[0])


@pytest.mark.parametrize("options", [{}, {"table": "twets"}, {"query": "SELECT 1; SELECT 2"}])
def test_a_mistaken_choice_of_rows_is_not_blamed_on_the_address(url, options):
    execute(url, "CREATE TABLE other (a TEXT)")
    with pytest.raises(MoodlineError, match=r"(or give --query|give one SELECT)\.$"):
        read(url, **options)


@pytest.mark.parametrize("ending", [";\n-- all of them\n", ";\n/* all; of them */", ";\n-- a\n;\n-- b"])
def test_a_comment_is_no_statement(url, ending):
    assert pairs(read(url, query=f"-- tweets\nSELECT * FROM tweets ORDER BY id{ending}")) == ROWS


@pytest.mark.end_to_end
def test_a_mistyped_address_leaves_its_password_nowhere(server, home, prefect):
    (home / "moodline.toml").write_text(f'source = "{server.replace("://", "//")}"')
    for source in ([], ["me:Hunter@db/x"], ["host=127.0.0.1 password=Hunter user=me"]):
        output = forked("train", *source).output
        assert ("does not exist" in output, "Hunter" in output) == (True, False), output
    assert "Hunter" not in str(flow_runs(prefect))
