//! The commands and keys that surround a load.

use super::numbered;
use super::parity::Twins;
use crate::{assert_numbered, assert_tables, numbered_csv};
use longshore_tests::citus::workers;
use longshore_tests::{Backend, Site};

on_citus!(
    a_guard_keeps_other_writers_off_every_shard,
    a_check_or_a_dry_run_leaves_nothing,
    a_null_in_the_distribution_column_is_a_reject,
    release_drops_the_shards_of_its_tables,
    a_stream_notices_that_its_rows_were_truncated,
    steps_commit_a_reference_table_and_its_children_together,
    workers_evaluate_expressions_as_the_session_would,
    batches_that_are_gathered_end_as_those_that_are_not,
    a_sequence_may_number_the_distribution_column,
    copy_fills_and_syncs_tables_that_are_distributed,
);

fn a_guard_keeps_other_writers_off_every_shard(site: Site) {
    numbered(&site, 300, "guard = true\npause_after_acquisition = true");
    site.run().exits(12);

    for mut session in [site.db.session(), workers()[0].session(site.db.name())] {
        for write in ["INSERT INTO t VALUES (1, 'mine')", "DELETE FROM t", "TRUNCATE t"] {
            let error = session.try_exec(write).unwrap_err();
            assert!(error.contains("55006"), "{write}: {error}");
        }
    }
    site.run().exits(0);

    assert_numbered(&site, 300);
    site.db.exec("DELETE FROM t");
    site.job("guard = true\noperator = 'stream'\nconnections = 2\nstream.pack = 50");
    site.attempt().arg("--again").finish().exits(0);
    assert_numbered(&site, 300);
}

fn a_check_or_a_dry_run_leaves_nothing(site: Site) {
    numbered(&site, 300, "");
    site.db.exec("CREATE UNIQUE INDEX ON t (id)");
    site.db.exec("INSERT INTO t VALUES (1, 'old')");
    let rule = "apply = [{ mode = 'upsert', key = ['id'], values = { note = 'upper(:note)' } }]";
    for keys in ["route = 'staged'", "operator = 'stream'\nstream.pack = 100"] {
        site.job(&format!("{keys}\n{rule}"));
        let counts = site.attempt().arg("--dry-run").finish().exits(0).counts();
        assert_eq!((counts.inserted, counts.updated), (299, 1));
        assert_eq!(site.db.tables(), ["t"]);
    }
    site.command(&["check", "job.toml"]).finish().exits(0);

    site.job(&format!(
        "{rule}\ncheck = [{{ name = 'small', sql = 'SELECT id FROM t WHERE id > 299' }}]"
    ));
    site.run().exits(12).says("id = 300");

    assert_eq!(site.db.rows("TABLE t"), ["1|old"]);
}

fn a_null_in_the_distribution_column_is_a_reject(site: Site) {
    numbered(&site, 0, "");
    site.write("in.csv", numbered_csv(300) + ",homeless\n");
    let import = ["import", "in.csv", "--into", &site.db.url(), "--table", "t", "--name", "job"];

    site.command(&import).finish().exits(4);

    assert_numbered(&site, 300);
    assert_eq!(site.db.rows("SELECT record_no, field, code FROM t_uv"), ["301|id|not_null"]);
    site.command(&["rejects", "job"]).finish().says("by which t is distributed").says(",homeless");
}

fn release_drops_the_shards_of_its_tables(site: Site) {
    numbered(&site, 300, "guard = true\npause_after_acquisition = true");
    site.run().exits(12);

    site.command(&["release", "job"]).finish().exits(0);

    assert_tables(&site, &["t"]);
    assert_eq!(site.db.rows("SELECT DISTINCT logicalrelid FROM pg_dist_shard"), ["t"]);
    site.db.exec("INSERT INTO t VALUES (1, 'free')");
}

fn a_stream_notices_that_its_rows_were_truncated(site: Site) {
    numbered(&site, 300, "operator = 'stream'\nstream.pack = 100");
    site.attempt().crash_at("after:acquisition:commit:pack");
    site.db.exec("VACUUM FULL t");
    site.attempt().crash_at("after:acquisition:commit:pack");

    site.db.exec("TRUNCATE t; INSERT INTO t VALUES (0, 'another')");

    site.run().says("t was emptied while run");
    assert_eq!(site.db.count("t"), 1);
}

fn steps_commit_a_reference_table_and_its_children_together(site: Site) {
    let twins = Twins::new(
        site,
        "CREATE TABLE kinds (id integer PRIMARY KEY, note text); CREATE TABLE totals (n bigint);
         CREATE TABLE orders (id integer PRIMARY KEY, kind integer REFERENCES kinds);
         CREATE TABLE lines (id integer PRIMARY KEY, kind integer)",
        "SELECT create_reference_table('kinds'); SELECT create_distributed_table('orders', 'id');
         SELECT create_distributed_table('lines', 'id')",
    );
    twins.exec("ALTER TABLE lines ADD FOREIGN KEY (id) REFERENCES orders");
    let rows =
        |count: u64| (1..=count).map(|id| format!("{id},{}\n", id % 103)).collect::<String>();
    for site in &twins.0 {
        site.write("kinds.csv", numbered_csv(100));
        site.write("orders.csv", format!("id,kind\n{}", rows(400)));
        site.write("lines.csv", format!("id,kind\n{}", rows(410)));
        let load = |table| {
            format!(
                "[[step]]\nname = '{table}'\nsource.path = '{table}.csv'\napply = [{{ table = '{table}', mode = 'upsert' }}]\n"
            )
        };
        let steps = ["kinds", "orders", "lines"].map(load).concat()
            + "[[step]]\nname = 'total'\nsql = ['INSERT INTO totals SELECT count(*) FROM lines']";
        site.write(
            "job.toml",
            format!("commit = 'together'\ndatabase.url = '{}'\n{steps}", site.db.url()),
        );

        assert_eq!(site.run().exits(4).counts().rejected, 9 + 19);
        assert_eq!(site.db.rows("TABLE totals"), ["391"]);
    }
    let codes = "SELECT record_no, code, message FROM lines_uv ORDER BY 1";
    assert_eq!(twins.0[0].db.rows(codes), twins.0[1].db.rows(codes));
}

fn workers_evaluate_expressions_as_the_session_would(site: Site) {
    let twins = Twins::new(
        site,
        "CREATE TYPE mood AS ENUM ('good', 'bad');
         CREATE TABLE t (id integer PRIMARY KEY, mood mood, at timestamptz, day date, note varchar(200) CHECK (note <> 'x'))",
        "SELECT create_distributed_table('t', 'id')",
    );
    let job = "database.before = [\"SET TIME ZONE 'Asia/Tokyo'\"]\nformat.type = 'jsonl'\n[[apply]]\nmode = 'upsert'\n\
        values = { day = 'CAST(:at AS date)' }\nset = { mood = ':mood', day = 'CAST(:at AS date)', note = 't.note || t.at' }";
    let record = |id: u64| {
        let mood = if id.is_multiple_of(3) { "" } else { r#", "mood": "bad""# };
        let note = if id.is_multiple_of(50) { "x" } else { "y" };
        format!(
            "{{\"id\": {}{mood}, \"at\": \"2026-01-01 20:00:00Z\", \"note\": \"{note}\"}}\n",
            id % 290
        )
    };
    for route in ["direct", "staged"] {
        twins.compare(
            &format!("route = '{route}'\n{job}"),
            &(1..=300).map(record).collect::<String>(),
            &["t"],
        );
    }
    assert_eq!(twins.0[0].db.rows("SELECT DISTINCT day FROM t"), ["2026-01-02"]);
}

fn batches_that_are_gathered_end_as_those_that_are_not(site: Site) {
    let table = "CREATE TABLE t (id integer PRIMARY KEY, note text)";
    let twins = Twins::new(site, table, "SELECT create_distributed_table('t', 'id')");
    // The first stretch is clean, and the second has keys that came before.
    let record = |n: u64| {
        let id = if n > 7000 && n.is_multiple_of(9) { n - 5000 } else { n };
        format!("{id},{n:04000}\n")
    };
    let input = "id,note\n".to_owned() + &(1..=10_000).map(record).collect::<String>();
    for keys in ["route = 'direct'", "operator = 'stream'\nconnections = 1"] {
        twins.exec("TRUNCATE t");
        twins.compare(keys, &input, &["t"]);
    }
}

fn a_sequence_may_number_the_distribution_column(site: Site) {
    let twins = Twins::new(
        site,
        "CREATE TABLE t (n bigserial PRIMARY KEY, id integer, note text); CREATE TABLE u (n serial, id integer, note text);
         CREATE TABLE r (n serial, id integer PRIMARY KEY, note text)",
        "SELECT create_distributed_table('t', 'n'), create_distributed_table('u', 'id'), create_reference_table('r')",
    );
    for route in ["direct", "staged"] {
        let job = format!(
            "route = '{route}'\napply = [{{ table = 't' }}, {{ table = 'u' }}, {{ table = 'r', mode = 'upsert' }}]"
        );
        twins.compare(&job, &numbered_csv(300), &["t", "u", "r"]);
    }
}

fn copy_fills_and_syncs_tables_that_are_distributed(site: Site) {
    let tables = "CREATE TABLE kinds (id integer PRIMARY KEY, parent integer REFERENCES kinds);
        CREATE TABLE t (id integer PRIMARY KEY, kind integer REFERENCES kinds, note text)";
    let source = Site::new(Backend::Postgres);
    [&source, &site].iter().for_each(|site| site.db.exec(tables));
    site.db.exec("SELECT create_reference_table('kinds')");
    site.db.distribute("t", "id");
    source.db.exec(
        "INSERT INTO kinds SELECT i, 101 - i FROM generate_series(1, 100) AS i;
         INSERT INTO t SELECT i, 1 + i % 100, 'note' FROM generate_series(1, 500) AS i",
    );
    for mode in ["replace", "sync", "upsert", "replace"] {
        let (from, into) = (source.db.url(), site.db.url());
        site.command(&["copy", "--from", &from, "--into", &into, "--mode", mode, "--verify"])
            .finish()
            .exits(0);

        let rows = "SELECT * FROM t ORDER BY id";
        assert_eq!(site.db.rows(rows), source.db.rows(rows));
        source.db.exec("UPDATE t SET note = note || '+' WHERE id % 2 = 0");
        if mode == "replace" {
            source.db.exec("DELETE FROM t WHERE id % 7 = 0");
        }
    }
}
