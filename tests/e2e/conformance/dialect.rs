//! Names, and the spellings that shared code builds its statements from.

use super::{MARK, connect, named, with_table};
use longshore_database::{Datum, OwnTypes, Presence};
use longshore_format::Kind;
use longshore_model::name::Identifier;
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    a_name_is_stored_and_compared_as_the_dialect_says,
    a_name_is_kept_whole_up_to_the_limit_and_no_further,
    own_words_compare_exactly_and_a_long_path_can_be_a_key,
    conditions_and_limits_pick_the_rows_that_they_say,
    a_cast_never_cuts_text_short,
);

fn a_name_is_stored_and_compared_as_the_dialect_says(site: Site) {
    let mut db = connect(&site);
    let dialect = db.dialect();
    let stored = dialect.stored_name(&Identifier { text: "Mixed".into(), quoted: false });

    db.script("CREATE TABLE Mixed (Mixed integer)").unwrap();

    let table = named(&mut *db, &stored);
    assert_eq!(db.describe(&table).unwrap().columns[0].name, stored);
    let has_namesake = db.script("CREATE TABLE \"MIXED\" (id integer)").is_err();
    // In MySQL it depends on the server, so the dialect takes the two for one.
    assert_eq!(dialect.same_name(&stored, "MIXED"), has_namesake || site.db.is_mysql());
}

fn a_name_is_kept_whole_up_to_the_limit_and_no_further(site: Site) {
    let mut db = connect(&site);
    let (dialect, limit) = (db.dialect(), db.dialect().capabilities().identifier_limit);
    // Whether a table is told from one whose name lacks its last character.
    let mut is_kept = |name: &str| {
        let shorter = &name[..name.char_indices().last().unwrap().0];
        let [table, shorter] = [name, shorter].map(|name| named(&mut *db, name));
        db.create(&table, "id bigint", MARK).is_ok()
            && db.presence(&shorter).unwrap() == Presence::Absent
    };

    assert!(is_kept(&"x".repeat(limit.min(2000))));
    assert!(is_kept(dialect.cut_name(&"é".repeat(2000), 0)));
    assert!(limit == usize::MAX || !is_kept(&"y".repeat(limit + 1)));
}

fn own_words_compare_exactly_and_a_long_path_can_be_a_key(site: Site) {
    let mut db = connect(&site);
    let (OwnTypes { word, path, .. }, key) = (db.dialect().own_types(), db.dialect().log_key());
    let table = named(&mut *db, "t");
    let columns = format!("kind {word} NOT NULL, name {path} NOT NULL, {key}");
    db.create(&table, &columns, MARK).unwrap();

    for kind in ["e", "E", "é"] {
        db.execute("INSERT INTO t VALUES ($1, $2)", &[kind.into(), Datum::Text("d/".repeat(400))])
            .unwrap();
    }

    assert_eq!(
        db.query("SELECT kind FROM t WHERE kind = $1", &["e".into()]).unwrap(),
        [["e".into()]]
    );
}

fn conditions_and_limits_pick_the_rows_that_they_say(site: Site) {
    let (mut db, table) = with_table(&site, "id bigint");
    let dialect = db.dialect();
    db.script(&format!("{} (id bigint)", dialect.create_if_absent(&table.sql()))).unwrap();
    db.script("INSERT INTO t VALUES (1), (2), (3), (4)").unwrap();
    let integer = dialect.type_of(Kind::Integer { min: i64::MIN, max: i64::MAX });
    let mut ids = |condition: &str, most| {
        let sql = dialect.limited(&format!("SELECT id FROM t WHERE {condition} ORDER BY id"), most);
        Vec::from_iter(db.query(&sql, &[]).unwrap().iter().map(|row| row[0].number()))
    };

    assert_eq!(ids("id > 1", 2), [2, 3]);
    assert_eq!(ids(&dialect.among("id", "2,4,9"), 9), [2, 4]);
    assert_eq!(ids(&format!("NOT {}", dialect.among("id", "2,4,9")), 9), [1, 3]);
    assert_eq!(ids(&dialect.exists("FROM t AS u WHERE u.id > t.id + 1"), 9), [1, 2]);
    assert_eq!(ids(&dialect.looked_up("id", &dialect.cast("'3'", &integer), &integer), 9), [3]);
}

fn a_cast_never_cuts_text_short(site: Site) {
    let (mut db, table) = with_table(&site, "code varchar(3)");
    let (dialect, ty) = (db.dialect(), db.describe(&table).unwrap().columns.remove(0).ty);
    let mut insert =
        |text| db.script(&format!("INSERT INTO t VALUES ({})", dialect.cast(text, &ty)));

    insert("'abc'").unwrap();
    insert("'defg'").unwrap_err();

    assert_eq!(site.db.rows("SELECT code FROM t"), ["abc"]);
}
