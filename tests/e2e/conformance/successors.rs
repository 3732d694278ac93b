//! Filling a table unseen, and giving it a target's place.

use super::{MARK, committed, connect, named, with_table};
use longshore_database::{Database, Presence, TableName};
use longshore_model::state::RunId;
use longshore_tests::{Backend, Shape, Site, assert_same_rows, where_tables_are_swapped};

where_tables_are_swapped!(
    a_table_is_as_before_once_it_is_swapped_or_else_there_is_a_reason,
    a_successor_refuses_duplicates_only_once_it_is_complete,
    a_digest_changes_with_what_a_successor_is_made_from,
    a_swap_that_is_refused_or_rolled_back_changes_nothing,
);

const SUCCESSOR: &str = "longshore_0123456789abcdef";

/// A complete successor of `target`, with two rows.
fn filled(db: &mut dyn Database, target: &TableName) -> TableName {
    let successor = named(db, SUCCESSOR);
    committed(db, |db| db.create_successor(target, &successor, MARK).unwrap());
    db.script(&format!("INSERT INTO {SUCCESSOR} (id, note) VALUES (1, 'a'), (2, 'b')")).unwrap();
    committed(db, |db| db.complete_successor(target, &successor).unwrap());
    successor
}

fn a_table_is_as_before_once_it_is_swapped_or_else_there_is_a_reason(first: Site) {
    for shape in Shape::all(first.db.backend()) {
        let (site, sql) = (first.another(), &shape.sql);
        shape.create(&site.db);
        let mut db = connect(&site);
        let target = named(&mut *db, "t");
        let blueprint = db.blueprint(&target).unwrap();
        if let Some(obstacle) = shape.obstacle {
            assert!(
                blueprint.as_ref().is_err_and(|why| why.contains(obstacle)),
                "{sql}: {blueprint:?}"
            );
            continue;
        }
        assert!(blueprint.is_ok(), "{sql}: {blueprint:?}");
        let before = site.db.dump(false);

        let successor = filled(&mut *db, &target);
        assert_eq!(db.presence(&successor).unwrap(), Presence::Marked(MARK.into()), "{sql}");
        assert_eq!(db.blueprint(&target).unwrap(), blueprint, "{sql}");
        let swapped = committed(&mut *db, |db| db.swap(&target, &successor, true).unwrap());

        assert_eq!(swapped, Ok(()), "{sql}");
        assert_same_rows(&site.db.dump(false), &before, sql);
        assert_eq!(site.db.rows("SELECT id, note FROM t ORDER BY id"), ["1|a", "2|b"], "{sql}");
        let presences = [&target, &successor].map(|it| db.presence(it).unwrap());
        assert_eq!(presences, [Presence::Foreign, Presence::Absent], "{sql}");
        if site.db.backend() == Backend::Sqlite {
            assert_eq!(site.db.value("PRAGMA integrity_check"), "ok", "{sql}");
        }
    }
}

fn a_successor_refuses_duplicates_only_once_it_is_complete(site: Site) {
    let columns = "id integer PRIMARY KEY, note text NOT NULL UNIQUE CHECK (note <> '')";
    let (mut db, target) = with_table(&site, columns);
    site.db.exec("CREATE UNIQUE INDEX folded ON t (lower(note))");
    let successor = named(&mut *db, SUCCESSOR);
    let insert = |rows: &str| format!("INSERT INTO {SUCCESSOR} VALUES {rows}");
    assert_eq!(db.blueprint(&target).unwrap().unwrap().later_indexes, site.db.pick(2, 3, 0));

    committed(&mut *db, |db| db.create_successor(&target, &successor, MARK).unwrap());
    db.script(&insert("(1, NULL)")).unwrap_err();
    db.script(&insert("(1, '')")).unwrap_err();
    db.script(&insert("(1, 'a'), (2, 'a')")).unwrap();
    db.script(&format!("DELETE FROM {SUCCESSOR} WHERE id = 2")).unwrap();
    let names = committed(&mut *db, |db| db.complete_successor(&target, &successor).unwrap());

    db.script(&insert("(1, 'b')")).unwrap_err();
    let refusal = db.script(&insert("(2, 'A')")).unwrap_err().message;
    let named = names.iter().find(|(made, _)| refusal.contains(made));
    assert_eq!(named.unwrap().1, "folded", "{refusal}");
    assert!(names.iter().all(|(made, _)| made.contains(SUCCESSOR)), "{names:?}");
}

fn a_digest_changes_with_what_a_successor_is_made_from(site: Site) {
    let (mut db, target) = with_table(&site, "id integer PRIMARY KEY, note text");
    let mut digests = vec![db.blueprint(&target).unwrap().unwrap().digest];

    committed(&mut *db, |db| db.attach(&target, &RunId("run".into()), None).unwrap());
    site.db.exec("INSERT INTO t VALUES (1, 'a'); ANALYZE");
    site.db.exec(site.db.pick("", "GRANT SELECT ON t TO PUBLIC; COMMENT ON TABLE t IS 'x'", ""));
    assert_eq!(db.blueprint(&target).unwrap().unwrap().digest, digests[0]);

    for change in [
        "ALTER TABLE t ADD more text",
        "CREATE INDEX i ON t (id)",
        "DROP INDEX i; CREATE UNIQUE INDEX i ON t (id)",
    ] {
        site.db.exec(change);
        let digest = db.blueprint(&target).unwrap().unwrap().digest;
        assert!(!digests.contains(&digest), "{change}");
        digests.push(digest);
    }
}

fn a_swap_that_is_refused_or_rolled_back_changes_nothing(site: Site) {
    let (mut db, target) = with_table(&site, "id integer PRIMARY KEY, note text");
    let successor = filled(&mut *db, &target);
    site.db.exec("INSERT INTO t VALUES (7, 'old')");
    let counts = |db: &mut dyn Database| {
        ["t", SUCCESSOR]
            .map(|it| db.value(&format!("SELECT count(*) FROM {it}"), &[]).unwrap().number())
    };
    let refusal = |db: &mut dyn Database, if_empty| {
        committed(db, |db| {
            let why = db.swap(&target, &successor, if_empty).unwrap().unwrap_err();
            assert_eq!(counts(db), [1, 2]);
            assert_eq!(site.db.count("t"), 1, "a reader is not kept out");
            why
        })
    };

    assert_eq!(refusal(&mut *db, true), "t is no longer empty");

    db.begin().unwrap();
    db.swap(&target, &successor, false).unwrap().unwrap();
    db.rollback().unwrap();
    assert_eq!(counts(&mut *db), [1, 2]);

    site.db.exec("ALTER TABLE t ADD more text");
    let why = site.db.pick("t was changed after its successor was made", "would differ", "");
    assert!(refusal(&mut *db, false).contains(why));
}

#[test]
fn a_swap_gives_way_to_an_older_snapshot_a_lock_or_a_grant_under_way() {
    let site = Site::new(Backend::Postgres);
    let (mut db, target) = with_table(&site, "id integer PRIMARY KEY, note text");
    let mut reader = site.db.session();
    reader.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let successor = filled(&mut *db, &target);
    let mut swap = || committed(&mut *db, |db| db.swap(&target, &successor, true).unwrap());

    assert!(swap().unwrap_err().ends_with("is reading an earlier snapshot"));
    reader.exec("COMMIT; BEGIN; SELECT * FROM t");
    assert_eq!(swap().unwrap_err(), "another transaction is using t");
    reader.exec("COMMIT; BEGIN; GRANT SELECT ON t TO PUBLIC");
    assert_eq!(swap().unwrap_err(), "another transaction is using t");
    reader.exec("COMMIT; BEGIN; SELECT 1");
    assert_eq!(swap(), Ok(()));

    assert_eq!(reader.rows("SELECT count(*) FROM t"), ["2"]);
}

#[test]
fn a_target_in_any_schema_can_be_dropped_or_swapped_while_it_has_a_successor() {
    let site = Site::new(Backend::Postgres);
    let name = |name: &str| TableName { schema: "Far %s away".into(), name: name.into() };
    let (target, successor) = (name("it's {} \"%I\" \\"), name(SUCCESSOR));
    site.db.exec(&format!(
        "CREATE SCHEMA \"Far %s away\";
        CREATE TABLE {} (\"A\" serial PRIMARY KEY, \"B b\" integer GENERATED ALWAYS AS IDENTITY)",
        target.sql()
    ));
    let (before, mut db) = (site.db.dump(false), connect(&site));
    committed(&mut *db, |db| db.create_successor(&target, &successor, MARK).unwrap());
    db.script(&format!("INSERT INTO {} DEFAULT VALUES", successor.sql())).unwrap();
    committed(&mut *db, |db| db.complete_successor(&target, &successor).unwrap());

    site.db.exec(&format!("BEGIN; DROP TABLE {}; ROLLBACK", target.sql()));
    committed(&mut *db, |db| db.swap(&target, &successor, true).unwrap().unwrap());

    assert_same_rows(&site.db.dump(false), &before, "the definitions");
    assert_eq!(
        site.db.value(&format!("INSERT INTO {} DEFAULT VALUES RETURNING *", target.sql())),
        "2|2"
    );
}

#[test]
fn sqlite_stays_sound_through_a_swap_that_is_rolled_back_and_one_that_is_not() {
    let fill = |table: &str, first: u64, last: u64| {
        format!(
            "WITH RECURSIVE n (id) AS (SELECT {first} UNION ALL SELECT id + 1 FROM n WHERE id < {last})
            INSERT INTO {table} SELECT id, id || hex(zeroblob(id % 7 * 500)) FROM n"
        )
    };
    for setting in ["auto_vacuum = FULL", "auto_vacuum = INCREMENTAL", "journal_mode = WAL"] {
        let site = Site::new(Backend::Sqlite);
        let mut other = site.db.session();
        other.rows(&format!("PRAGMA {setting}"));
        other.exec("CREATE TABLE t (id integer PRIMARY KEY, note text UNIQUE); CREATE INDEX i ON t (note, id)");
        other.exec(&fill("t", 1, 200));
        let mut db = connect(&site);
        let target = named(&mut *db, "t");
        let successor = filled(&mut *db, &target);
        other.exec(&format!("CREATE TABLE later (n UNIQUE); {}", fill(SUCCESSOR, 3, 300)));
        let mut assert_has = |db: &mut dyn Database, count: u64| {
            let by_index = "SELECT count(*) FROM t INDEXED BY i WHERE note > ''";
            assert_eq!(db.value(by_index, &[]).unwrap().number(), count, "{setting}");
            assert_eq!(other.rows(by_index), [count.to_string()], "{setting}");
            assert_eq!(other.rows("PRAGMA integrity_check"), ["ok"], "{setting}");
        };

        db.begin().unwrap();
        db.swap(&target, &successor, false).unwrap().unwrap();
        db.rollback().unwrap();
        assert_has(&mut *db, 200);

        committed(&mut *db, |db| db.swap(&target, &successor, false).unwrap().unwrap());
        assert_has(&mut *db, 300);
        db.script(&fill("t", 301, 400)).unwrap();
        assert_has(&mut *db, 400);
        db.script("UPDATE sqlite_schema SET sql = sql").unwrap_err();
    }
}
