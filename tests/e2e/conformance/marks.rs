//! The mark that tells Longshore's tables from others.

use super::{MARK, committed, connect, named, with_table};
use longshore_database::Presence;
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    a_table_keeps_its_mark_for_as_long_as_it_exists,
    what_another_program_made_is_foreign_and_never_gets_a_mark,
);

fn a_table_keeps_its_mark_for_as_long_as_it_exists(site: Site) {
    let mut db = connect(&site);
    let table = named(&mut *db, "it's \"own\"");
    assert_eq!(db.presence(&table).unwrap(), Presence::Absent);

    committed(&mut *db, |db| db.create(&table, "id bigint", MARK).unwrap());
    assert_eq!(connect(&site).presence(&table).unwrap(), Presence::Marked(MARK.into()));
    assert_eq!(db.stranger_to(&table).unwrap(), None);

    committed(&mut *db, |db| db.drop_table(&table).unwrap());
    assert_eq!(db.presence(&table).unwrap(), Presence::Absent);
    db.script(&format!("CREATE TABLE {} (id bigint)", table.sql())).unwrap();
    assert_eq!(db.presence(&table).unwrap(), Presence::Foreign);
}

fn what_another_program_made_is_foreign_and_never_gets_a_mark(site: Site) {
    let (mut db, table) = with_table(&site, "id integer");
    site.db.exec("CREATE VIEW v AS SELECT id FROM t");
    let view = named(&mut *db, "v");

    db.create(&table, "id bigint", MARK).unwrap_err();

    assert_eq!(
        [table, view].map(|it| db.presence(&it).unwrap()),
        [Presence::Foreign, Presence::Foreign]
    );
}
