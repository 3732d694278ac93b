//! A run on the swap route is killed, resumed or released.

use super::*;
use crate::{after_checkpoint, numbered_csv};

where_tables_are_swapped!(
    a_complete_successor_needs_neither_the_source_nor_the_journal,
    a_crash_at_any_point_leaves_the_old_rows_or_the_new_and_changes_nothing,
    a_table_with_no_key_gets_its_rows_in_source_order,
    release_leaves_the_old_rows_and_no_successor,
);

fn a_crash_at_any_point_leaves_the_old_rows_or_the_new_and_changes_nothing(first: Site) {
    let (definition, csv) = (format!("{KEYED}; {OLD_ROWS}"), untidy_csv(30));
    let keys = format!("checkpoint.rows = 12\nerror_limit = 100\n{REPLACE}");
    let (twin, staged) = staged_twin(&first, &definition, &csv, &keys);
    set_up(&first, &definition, &csv, &keys);
    let (_, points) = first.attempt().crash_points();
    assert!(points.contains(&format!("{COMPLETE}#1")), "{points:#?}");

    for point in points {
        let site = first.another();
        set_up(&site, &definition, &csv, &keys);
        let before = storage(&site);
        site.attempt().crash_at(&point);
        assert!([2, staged.counts().inserted].contains(&site.db.count("t")), "{point}");

        let last = site.run();

        assert!(
            last.report().already_loaded || last.counts() == staged.counts(),
            "{point}\n{last}"
        );
        assert_alike(&site, &twin, &point);
        assert_ne!(storage(&site), before, "{point}\n{last}");
    }
}

fn a_complete_successor_needs_neither_the_source_nor_the_journal(site: Site) {
    let (twin, staged) = staged_twin(&site, KEYED, &untidy_csv(30), "");
    set_up(&site, KEYED, &untidy_csv(30), "");
    site.attempt().crash_at(COMPLETE);
    std::fs::remove_file(site.path("in.csv")).unwrap();
    std::fs::remove_dir_all(site.state_dir()).unwrap();

    assert_eq!(swapped(&site).exits(4).counts(), staged.counts());

    assert_alike(&site, &twin, "t");
}

fn a_table_with_no_key_gets_its_rows_in_source_order(site: Site) {
    let (definition, csv) =
        ("CREATE TABLE t (id integer, note text CHECK (note <> 'bad'))", untidy_csv(30));
    let (twin, _) = staged_twin(&site, definition, &csv, "");
    set_up(&site, definition, &csv, "checkpoint.rows = 4");
    site.attempt().crash_at(&after_checkpoint(3));

    swapped(&site).exits(4);

    let query = site.db.pick("SELECT rowid, * FROM t", "SELECT * FROM t", "");
    assert_same_rows(&site.db.rows(query), &twin.db.rows(query), "t");
}

fn release_leaves_the_old_rows_and_no_successor(first: Site) {
    for point in [&after_checkpoint(1), COMPLETE, "before:application:commit:applied"] {
        let site = first.another();
        let keys = format!("checkpoint.rows = 2\n{REPLACE}");
        set_up(&site, &format!("{KEYED}; {OLD_ROWS}"), &numbered_csv(6), &keys);
        let before = site.db.dump(true);
        site.attempt().crash_at(point);
        let is_successor = |name: &String| name.len() == "longshore_".len() + 16;
        assert!(site.db.tables().iter().any(is_successor), "{point}");

        site.command(&["release", "job", "--in-apply"]).finish().exits(0);

        crate::assert_tables(&site, &["t"]);
        assert_same_rows(&site.db.dump(true), &before, point);
    }
}
