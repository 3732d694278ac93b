//! Finding and describing tables, and moving their sequences.

use super::{committed, connect, named, with_table};
use longshore_database::{Database, Filled};
use longshore_format::Kind;
use longshore_tests::{Backend, Site, on_mysql_too};

on_mysql_too!(
    a_table_or_a_view_is_found_by_its_name,
    a_table_is_described_with_its_columns_and_keys,
    a_column_s_next_number_lies_past_the_loaded_ones_once_its_sequences_are_moved,
);

fn a_table_or_a_view_is_found_by_its_name(site: Site) {
    let (mut db, table) = with_table(&site, "id integer");
    site.db.exec("CREATE VIEW v AS SELECT id FROM t");
    let mut find = |name: &str| db.find(&name.parse().unwrap()).unwrap();

    for name in
        ["t", "T", "\"t\"", &format!("{}.t", site.db.unless_mysql(&*table.schema, site.db.name()))]
    {
        assert_eq!(find(name).as_ref(), Some(&table), "{name}");
    }
    assert_eq!([find("u"), find("elsewhere.t")], [None, None]);
    let view = find("v").unwrap();
    assert_eq!(db.tables_named("t").unwrap(), [table]);
    assert_eq!(db.tables_named("v").unwrap(), [view]);
}

fn a_table_is_described_with_its_columns_and_keys(site: Site) {
    site.db.exec("CREATE TABLE parent (id bigint PRIMARY KEY)");
    let (mut db, name) = with_table(
        &site,
        "code varchar(9) NOT NULL UNIQUE, id bigint PRIMARY KEY, price decimal(8,2) DEFAULT 1, \
         parent_id bigint, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE",
    );
    let parent = named(&mut *db, "parent");

    let table = db.describe(&name).unwrap();

    let columns =
        table.columns.iter().map(|it| (&*it.name, it.ty.kind.clone(), it.not_null, it.filled));
    let integer = Kind::Integer { min: i64::MIN, max: i64::MAX };
    assert_eq!(
        Vec::from_iter(columns),
        [
            ("code", Kind::Text { max_chars: Some(9) }, true, Filled::Null),
            ("id", integer.clone(), true, Filled::Null),
            ("price", Kind::Decimal { digits: Some((8, 2)) }, false, Filled::Default),
            ("parent_id", integer, false, Filled::Null),
        ]
    );
    assert_eq!(table.primary_key, [1]);
    assert_eq!([0, 1, 2].map(|column| table.is_unique(&[column])), [true, true, false]);
    assert_eq!([0, 1, 2].map(|column| table.indexed.contains(&column)), [true, true, false]);
    assert_eq!(Vec::from_iter(table.defaults.keys()), [&2]);
    assert!(table.references(&parent) && !table.reactive && table.sequences.is_empty());
    assert!(db.describe(&name).unwrap() == table, "a second description differs");
    let referrers = db.describe(&parent).unwrap().referrers;
    let referrers = referrers.iter().map(|it| (&it.table, it.follows_deletes, it.follows_updates));
    assert_eq!(Vec::from_iter(referrers), [(&name, true, false)]);
}

fn a_column_s_next_number_lies_past_the_loaded_ones_once_its_sequences_are_moved(site: Site) {
    let id = site.db.pick("integer PRIMARY KEY", "serial", "int IDENTITY");
    let id = site.db.unless_mysql(id, "int AUTO_INCREMENT PRIMARY KEY");
    site.db.exec(&format!("CREATE TABLE t (n integer DEFAULT 0, id {id})"));
    let allow = site.db.pick("", "", "SET IDENTITY_INSERT t ON; ");
    site.db.exec(&format!("{allow}INSERT INTO t (n, id) VALUES (90, 40)"));
    let mut db = connect(&site);
    let name = named(&mut *db, "t");
    let table = db.describe(&name).unwrap();

    for sequence in &table.sequences {
        committed(&mut *db, |db| db.advance_sequence(&table, sequence).unwrap());
    }

    site.db.exec("INSERT INTO t (n) VALUES (1)");
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["40", "41"]);
    assert_eq!(table.columns[1].filled, Filled::Sequence);
}

#[test]
fn postgres_never_answers_from_before_a_lock_a_statement_or_a_commit() {
    let site = Site::new(Backend::Postgres);
    let (mut db, table) = with_table(&site, "id integer");
    let width = |db: &mut dyn Database| db.describe(&table).unwrap().columns.len();
    let add = |column: &str| format!("ALTER TABLE t ADD {column} integer");

    committed(&mut *db, |db| {
        assert_eq!(width(db), 1);
        site.db.exec(&add("a"));
        db.pin(&table, false).unwrap();
        assert_eq!(width(db), 2);
        db.job_script(&format!("{}; DEALLOCATE ALL", add("b"))).unwrap();
        assert_eq!(width(db), 3);
    });

    assert_eq!(width(&mut *db), 3);
    site.db.exec(&add("c"));
    assert_eq!(width(&mut *db), 4);
}
