//! When a run gets several lanes, and when the order of its records forbids that.

use super::{Loaded, job, lanes_in_journal, set_up};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    lanes_give_what_one_lane_gives,
    a_load_whose_order_matters_keeps_to_one_lane,
    a_wrong_format_is_found_before_any_lane_commits,
    every_lane_has_the_fields_of_the_first_json_file,
    a_first_file_with_no_records_is_no_hindrance,
);

fn lanes_give_what_one_lane_gives(like: Site) {
    let exported = |site: &Site| {
        site.command(&["rejects", "job", "--export", "bad.txt"]).finish().exits(0);
        ["bad.txt", "bad-2.txt"].map(|name| std::fs::read_to_string(site.path(name)).unwrap())
    };
    set_up(&like, 20, "");
    like.run().exits(4);
    let (expected, export) = (Loaded::at(&like, 20), exported(&like));

    for (connections, lanes) in [(2, &[1, 2][..]), (64, &[1, 2, 3, 4])] {
        let site = like.another();
        set_up(&site, 20, &format!("connections = {connections}\nstream.pack = 6"));

        site.run().exits(4).says(&format!("read on {} lanes", lanes.len()));

        assert_eq!(lanes_in_journal(&site), lanes);
        assert_eq!(Loaded::at(&site, 20), expected);
        assert_eq!(exported(&site), export);
        assert!(site.run().exits(0).report().already_loaded);
    }
}

fn a_load_whose_order_matters_keeps_to_one_lane(like: Site) {
    let mut cases = vec![
        ("CREATE UNIQUE INDEX u ON t (id)", "", "t has a unique key"),
        ("", "[[apply]]\nmode = 'upsert'\nkey = ['id']", "by a key"),
        ("", "[[apply]]\nvalues.id = ':id + 0 * (SELECT count(*) FROM t)'", "may read a table"),
        ("", "stream.robust = false", "not robust"),
        ("", "stream.records_per_second = 100000", "records_per_second"),
        ("", "source.path = 'in-a.csv'", "one file"),
    ];
    match like.db.backend() {
        Backend::Postgres => cases.extend([
            ("ALTER TABLE t ADD n serial", "", "t has a sequence"),
            (
                "CREATE SEQUENCE s; ALTER TABLE t ADD n text DEFAULT 'n' || nextval('s')",
                "",
                "t has a",
            ),
            ("ALTER TABLE t ADD EXCLUDE (id WITH =)", "", "t has a unique key"),
            ("CREATE UNIQUE INDEX ON t ((id + 1)) WHERE id > 0", "", "t has a unique key"),
        ]),
        Backend::Sqlite => cases.extend([
            ("CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END", "", "t has a trigger"),
            ("CREATE UNIQUE INDEX u ON t (id + 1) WHERE id > 0", "", "t has a unique key"),
        ]),
        Backend::Mssql | Backend::Mysql => {}
    }
    for (change, keys, reason) in cases {
        let site = like.another();
        set_up(&site, 4, &format!("connections = 2\n{keys}"));
        if !change.is_empty() {
            site.db.exec(change);
        }

        // A relay keeps the source's order, where it can compare the keys.
        let is_relayed = like.db.backend() == Backend::Postgres
            && (reason == "one file" || change == "CREATE UNIQUE INDEX u ON t (id)");
        if is_relayed {
            assert_eq!(site.run().exits(4).route(), "stream on 2");
        } else {
            if reason != "one file" {
                site.command(&["check", "job.toml"]).finish().says("one connection").says(reason);
            }
            site.run().exits(4).says("used one connection").says(reason);
        }

        assert_eq!(lanes_in_journal(&site), [0; 0], "{change}{keys}");
    }
}

fn a_wrong_format_is_found_before_any_lane_commits(site: Site) {
    site.db.exec("CREATE TABLE t (day date)");
    site.write("in-a.csv", "day\n1|2|2026\n");
    site.write("in-b.csv", "day\n3|4|2026\n");
    job(&site, "connections = 2");
    site.run().exits(12).says("wrong format");

    job(&site, "connections = 2\nformat.date_format = '%d|%m|%Y'\nformat.delimiter = ','");

    assert_eq!(site.run().exits(0).counts().inserted, 2);
    assert_eq!(lanes_in_journal(&site), [1, 2]);
}

fn every_lane_has_the_fields_of_the_first_json_file(like: Site) {
    let load = |connections: u8| {
        let site = like.another();
        site.db.exec("CREATE TABLE t (id integer, note varchar(9), extra varchar(9))");
        site.write("in-a.csv", "{\"id\": 1, \"note\": \"a\"}\n");
        site.write("in-b.csv", "{\"id\": 2}\n{\"extra\": \"b\", \"id\": 3}\n");
        job(&site, &format!("connections = {connections}\nformat.type = 'jsonl'"));
        let counts = site.run().counts();
        (lanes_in_journal(&site), counts, site.db.rows("SELECT * FROM t ORDER BY id"))
    };

    let (_, counts, rows) = load(1);

    assert_eq!(load(2), (vec![1, 2], counts, rows));
}

fn a_first_file_with_no_records_is_no_hindrance(site: Site) {
    set_up(&site, 4, "connections = 2");
    site.write("in-0.csv", "id,amount\n");

    assert_eq!(site.run().exits(4).counts().read, 16);

    assert_eq!(lanes_in_journal(&site), [1, 2]);
}

#[test]
fn connections_has_a_limit() {
    let site = Site::new(Backend::Sqlite);
    for count in [0, 65] {
        job(&site, &format!("connections = {count}"));

        site.run().exits(8).says("a number from 1 to 64");
    }
}
