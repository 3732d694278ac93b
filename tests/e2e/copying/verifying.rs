//! `--verify`

use super::{copy, shop, source};
use longshore_tests::{Backend, Site};
use serde_json::json;

longshore_tests::on_mysql_too!(it_names_the_rows_that_differ_and_changes_nothing);

fn it_names_the_rows_that_differ_and_changes_nothing(site: Site) {
    let from = shop(Backend::Sqlite);
    copy(&from, &site).arg("--verify-only").finish().exits(8).says("the target lacks customers");
    copy(&from, &site).finish().exits(0);
    copy(&from, &site).arg("--verify").finish().exits(0).says("nothing was copied");
    // Two rows trade their values, and a twin is doubled.
    site.db.exec(
        "UPDATE orders SET note = CASE id WHEN 3 THEN 'note 4' ELSE 'note 3' END WHERE id IN (3, 4);
         UPDATE orders SET note = 'note 5 ', customer = NULL WHERE id = 5; DELETE FROM orders WHERE id = 6;
         INSERT INTO visits VALUES ('page 1', 1), ('page 1', 1)",
    );

    let report = copy(&from, &site).arg("--verify").finish().exits(4).json();

    let [customers, orders, visits] = &report["copy"]["verified"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!((&customers["equal"], &customers["source_rows"]), (&json!(true), &json!(10)));
    let changed = |id: u32, columns: &[&str]| json!({ "how": "changed", "key": format!("id = {id}"), "columns": columns });
    let missing = json!({ "how": "missing", "key": "id = 6", "columns": [] });
    assert_eq!(
        orders["rows"],
        json!([
            changed(3, &["note"]),
            changed(4, &["note"]),
            changed(5, &["customer", "note"]),
            missing
        ])
    );
    assert_eq!(
        (&visits["extra"], &visits["rows"][0]["key"]),
        (&json!(2), &json!("page = page 1, seconds = 1"))
    );
    assert_eq!(site.db.count("orders"), 99);
}

#[test]
fn the_least_change_to_a_value_of_any_type_is_found() {
    let columns = [
        ("numeric", "1.5", "1.5000000000000000000001"),
        ("float8", "0.3", "0.30000000000000004"),
        ("text", "''", "NULL"),
        ("bytea", "'\\x00'", "'\\x0000'"),
        ("timestamptz", "'2020-01-01 00:00:00Z'", "'2020-01-01 00:00:00.000001Z'"),
        ("jsonb", "'{\"a\": 12345678901234567890}'", "'{\"a\": 12345678901234567891}'"),
        ("int[]", "'{1,2}'", "'{2,1}'"),
        ("interval", "'00:00:10.5'", "'00:00:01.5'"),
        ("inet", "'::1.2.3.40'", "'::1.2.3.4'"),
        ("boolean", "true", "false"),
    ];
    let list =
        |part: &dyn Fn(usize) -> String| Vec::from_iter((0..columns.len()).map(part)).join(", ");
    let (declared, values) =
        (list(&|n| format!("c{n} {}", columns[n].0)), list(&|n| columns[n].1.into()));
    let from = source(
        Backend::Postgres,
        &format!(
            "CREATE TABLE t (id int PRIMARY KEY, {declared}); INSERT INTO t VALUES (1, {values})"
        ),
    );
    let site = from.another();
    copy(&from, &site).arg("--verify").finish().exits(0);
    site.db.exec(&format!("UPDATE t SET {}", list(&|n| format!("c{n} = {}", columns[n].2))));

    let plain = site
        .command(&["copy", "--from", &from.db.url(), "--into", &site.db.url(), "--verify"])
        .finish();

    plain.exits(4).says(&format!("id = 1: changed in {}", list(&|n| format!("c{n}"))));
}

#[test]
fn text_that_has_become_bytes_differs() {
    let (from, site) = (shop(Backend::Postgres), Site::new(Backend::Sqlite));
    copy(&from, &site).finish().exits(0);
    site.db.exec("UPDATE orders SET note = CAST(note AS blob) WHERE id = 3");

    copy(&from, &site).arg("--verify").finish().exits(4).says("id = 3");
}
