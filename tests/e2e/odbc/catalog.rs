//! What the driver knows of a database, as rows.

use super::*;

through_each_driver!(the_catalog_lists_tables_and_their_keys);

fn the_catalog_lists_tables_and_their_keys(origin: Origin) {
    origin.exec(
        "CREATE TABLE axb (id int PRIMARY KEY);
         CREATE TABLE a_b (n int NOT NULL, é int NOT NULL REFERENCES axb (id), PRIMARY KEY (é, n));
         CREATE INDEX by_n ON a_b (n)",
    );
    let db = &origin.site().db;
    let table = db.pick("a_b", "public.a_b", "");
    // Each field goes to the column at its place, since drivers differ in their names.
    let listed = |topic: &str, table: &str, width: usize, places: &str| {
        let site = Site::new(Backend::Sqlite);
        let names = Vec::from_iter((1..=width).map(|i| format!("c{i}")));
        site.db.exec(&format!("CREATE TABLE t ({})", names.join(", ")));
        let table = if table.is_empty() { String::new() } else { format!("table = '{table}'") };
        let source = origin.source(&format!("catalog = '{topic}'\n{table}"));
        site.job(&format!("format.fields = {names:?}\n{source}"));
        site.run().exits(0);
        site.db.rows(&format!("SELECT {places} FROM t ORDER BY 1, 2"))
    };

    assert_eq!(listed("about", "", 3, "c1, c2"), [db.pick("SQLite|\"", "PostgreSQL|\"", "")]);
    assert_eq!(listed("tables", "", 5, "c3, c4"), ["a_b|TABLE", "axb|TABLE"]);
    assert_eq!(listed("columns", table, 18, "c3, c4, c5"), ["a_b|n|4", "a_b|é|4"]);
    assert_eq!(listed("primary_keys", table, 6, "c3, c4"), ["a_b|n", "a_b|é"]);
    assert!(listed("indexes", table, 13, "c6, c9").contains(&"by_n|n".into()));
    assert_eq!(listed("foreign_keys", table, 14, "c3, c4, c7, c8"), ["axb|id|a_b|é"]);
}
