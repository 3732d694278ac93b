//! What is particular to `load`, `stream`, `replace` and the two ways to commit.

use crate::{after_checkpoint, assert_numbered, numbered};
use longshore_tests::{Backend, Counts, Site, on_each_database, wait_until};

on_each_database!(
    load_needs_one_empty_table_and_inserts,
    load_discards_copies_even_across_a_restart,
    update_keeps_equal_rows_and_sends_none_again,
    a_robust_stream_never_sends_a_pack_again,
    a_stream_that_is_not_robust_sends_again_what_followed_the_checkpoint,
    records_sent_again_to_a_keyed_table_are_marked_or_ignored,
    a_slow_stream_commits_before_its_pack_is_full,
    a_checkpointed_application_resumes_in_its_middle,
    replace_keeps_the_old_rows_until_it_commits,
    replace_is_refused_where_it_could_lose_rows,
    a_reader_sees_old_rows_or_new_ones_in_all_targets_together,
);

fn load_needs_one_empty_table_and_inserts(site: Site) {
    numbered(&site, 2, "");
    site.db.exec("CREATE TABLE u (id integer, note text); INSERT INTO u VALUES (1, 'old')");
    for (rules, why) in [
        ("{ table = 'u' }", "needs an empty table"),
        ("{ table = 't' }, { table = 'u' }", "fills one table"),
        ("{ mode = 'upsert', key = ['id'] }", "only inserts"),
    ] {
        site.job(&format!("operator = 'load'\napply = [{rules}]"));

        site.run().exits(8).says(why);
    }
    assert_eq!(site.db.tables(), ["t", "u"]);
}

fn with_copies(site: &Site, operator: &str) -> Counts {
    numbered(site, 0, &format!("operator = '{operator}'\ncheckpoint.rows = 2"));
    site.write("in.csv", "id,note\n1,a\n2,\n1,a\n2,\n1,b\n");
    site.attempt().crash_at("before:acquisition:commit:checkpoint#2");
    site.run().exits(0).counts()
}

fn load_discards_copies_even_across_a_restart(site: Site) {
    let counts = with_copies(&site, "load");

    assert_eq!(counts, Counts { read: 5, inserted: 3, ignored: 2, ..Counts::ZERO });
    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY 1, 2"), ["1|a", "1|b", "2|NULL"]);
}

fn update_keeps_equal_rows_and_sends_none_again(site: Site) {
    let counts = with_copies(&site, "update");

    assert_eq!((counts.inserted, site.db.count("t")), (5, 5));
}

/// Ten records in packs of two. The checkpoint is after six, and eight are committed.
fn interrupt_stream(site: &Site, keys: &str) {
    site.job(&format!("operator = 'stream'\nstream.pack = 2\ncheckpoint.rows = 6\n{keys}"));
    site.attempt().crash_at("after:acquisition:commit:pack#3");
    assert_eq!((site.db.count("t"), site.db.has_table("t_WT")), (8, false));
}

fn a_robust_stream_never_sends_a_pack_again(site: Site) {
    numbered(&site, 10, "");
    interrupt_stream(&site, "");

    assert_eq!(site.run().exits(0).report().resumed_from, 8);

    assert_numbered(&site, 10);
}

fn a_stream_that_is_not_robust_sends_again_what_followed_the_checkpoint(site: Site) {
    numbered(&site, 10, "");
    interrupt_stream(&site, "stream.robust = false");

    assert_eq!(site.run().exits(0).report().resumed_from, 6);

    let twice = site.db.rows("SELECT id FROM t GROUP BY id HAVING count(*) = 2 ORDER BY id");
    assert_eq!((twice, site.db.count("t")), (vec!["7".to_owned(), "8".to_owned()], 12));
}

fn records_sent_again_to_a_keyed_table_are_marked_or_ignored(site: Site) {
    for (duplicates, outcome) in [("mark", (2, 0)), ("ignore", (0, 2))] {
        let site = site.another();
        numbered(&site, 10, "");
        site.db.exec("CREATE UNIQUE INDEX one_each ON t (id)");
        let rule = format!("apply = [{{ duplicates = '{duplicates}' }}]");
        interrupt_stream(&site, &format!("stream.robust = false\n{rule}"));

        let counts = site.run().counts();

        assert_eq!((counts.rejected, counts.ignored), outcome);
        assert_numbered(&site, 10);
    }
}

fn a_slow_stream_commits_before_its_pack_is_full(site: Site) {
    // At this rate the input lasts for hours.
    let keys = "operator = 'stream'\ncheckpoint.seconds = 9999\n\
        stream = { latency_ms = 50, records_per_second = 5 }";
    numbered(&site, 50_000, keys);
    let mut process = site.attempt().spawn();

    wait_until("rows are committed", || site.db.count("t") >= 2);

    process.signal(libc::SIGTERM);
    let read = process.wait().exits(12).counts().read;
    assert!(read < 1000, "{read} records were let through");
    assert_numbered(&site, read);
}

fn a_checkpointed_application_resumes_in_its_middle(site: Site) {
    numbered(&site, 10, "commit = 'checkpointed'\ncheckpoint.rows = 3");
    site.attempt().crash_at("after:application:commit:range#2");
    assert_numbered(&site, 6);

    let (outcome, points) = site.attempt().crash_points();

    assert_eq!(outcome.exits(0).counts().inserted, 10);
    assert_eq!(points.iter().filter(|point| point.contains("commit:range")).count(), 2);
    assert_numbered(&site, 10);
}

fn replace_keeps_the_old_rows_until_it_commits(site: Site) {
    numbered(&site, 4, "checkpoint.rows = 2\napply = [{ mode = 'replace' }]");
    site.db.exec("INSERT INTO t VALUES (9, 'old')");
    for point in [&after_checkpoint(1), "before:application:commit:applied"] {
        site.attempt().crash_at(point);
        assert_eq!(site.db.rows("SELECT * FROM t"), ["9|old"]);
    }

    site.run().exits(0);

    assert_numbered(&site, 4);
}

fn replace_is_refused_where_it_could_lose_rows(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (9)");
    site.write("in.csv", "id\n");
    let refused = |keys: &str, why: &str| {
        site.job(&format!("{keys}\napply = [{{ mode = 'replace' }}]"));
        site.run().exits(8).says(why);
        assert_eq!(site.db.count("t"), 1);
    };
    refused("operator = 'stream'", "one transaction");
    refused("commit = 'checkpointed'", "one transaction");
    refused("", "allow_empty");
    site.db.exec("CREATE TABLE child (id integer REFERENCES t ON DELETE CASCADE)");
    refused("", "cascade to child");
    site.db.exec("DROP TABLE child");

    site.job("apply = [{ mode = 'replace', allow_empty = true }]");
    site.run().exits(0);

    assert_eq!(site.db.count("t"), 0);
}

fn a_reader_sees_old_rows_or_new_ones_in_all_targets_together(site: Site) {
    // More than one range, so that a commit between two would show.
    const RECORDS: u64 = 120_000;
    numbered(&site, RECORDS, "apply = [{ mode = 'replace' }, { table = 'u' }]");
    site.db.exec("INSERT INTO t VALUES (0, 'old'); CREATE TABLE u (id integer, note text)");
    if site.db.backend() == Backend::Sqlite {
        site.db.rows("PRAGMA journal_mode = WAL");
    } else if site.db.backend() == Backend::Mssql {
        // Without row versions a reader waits for the load, or deadlocks with it.
        site.db.exec(
            "IF @@VERSION NOT LIKE 'Babelfish%' EXEC ('ALTER DATABASE CURRENT SET READ_COMMITTED_SNAPSHOT ON')",
        );
    }
    let (mut session, mut seen) = (site.db.session(), Vec::new());
    let mut look = || {
        seen.extend(session.rows("SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM u)"));
        seen.dedup();
    };
    look();
    let mut process = site.attempt().spawn();

    wait_until("the load ends", || {
        let ended = process.has_ended();
        look();
        ended
    });

    process.wait().exits(0);
    assert_eq!(seen, ["1|0".to_owned(), format!("{RECORDS}|{RECORDS}")]);
}

/// A refusal sends its batch the slow way, and no later row may pass those that are left behind.
#[test]
fn sqlite_s_row_ids_follow_the_source_on_every_route() {
    for (route, key, keys) in [
        ("direct", "PRIMARY KEY", ""),
        ("swap", "", "checkpoint.rows = 4"),
        ("staged", "PRIMARY KEY", ""),
    ] {
        let site = Site::new(Backend::Sqlite);
        site.db.exec(&format!("CREATE TABLE t (id bigint {key}, n integer CHECK (n >= 0))"));
        site.write("in.csv", "id,n\n5,0\n2,0\n7,0\n1,-1\n8,0\n3,0\n9,0\n");
        site.job(&format!("route = '{route}'\n{keys}"));

        assert_eq!(site.run().exits(4).route(), format!("{route} on 1"));

        let ids = site.db.rows("SELECT id FROM t ORDER BY rowid");
        assert_eq!(ids, ["5", "2", "7", "8", "3", "9"], "{route}");
    }
}
