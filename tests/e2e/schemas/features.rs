//! Loading a table that has some feature, beside a twin that gets one plain statement for each record.

use super::{Role, STAGED, STREAM, assert_stopped_naming, rejected};
use longshore_tests::{Backend, Session, Site};

/// Makes a test of each `name: "statements"`. They create `t (id, v)`, in which the value `bad` may be
/// refused. `$ROLE` is the role that loads. After `=>` comes the word by which the job is refused.
macro_rules! features {
    ($backend:ident; $($name:ident: $tables:expr $(=> $refusal:expr)?,)+) => {$(
        #[test]
        fn $name() {
            $crate::schemas::features::compare(longshore_tests::Backend::$backend, &$tables, None$(.or(Some($refusal)))?);
        }
    )+};
}
pub(super) use features;

/// One after another, on the same table. The first two may take the bulk paths.
const LOADS: [(&str, &str, &str); 5] = [
    (STREAM, "insert", "1,a 2,b 15,c 16,d"),
    (STAGED, "insert", "3,e 4,bad 1,f 17,g 5, 6,a"),
    (STAGED, "upsert", "1,h 2,b 3,bad 7,i 15,j 7,k 18,bad 19,l"),
    (STREAM, "delete", "2, 16, 99, 2,"),
    (STAGED, "replace", "1,m 21,n 8,o"),
];

pub fn compare(backend: Backend, tables: &str, refusal: Option<&str>) {
    let (site, twin) = (Site::new(backend), Site::new(backend));
    let role = (backend == Backend::Postgres).then(|| Role::new(&site, "loader"));
    let mut plain = twin.db.session();
    for db in [&site.db, &twin.db] {
        db.exec(&role.as_ref().map_or(tables.to_owned(), |role| {
            format!("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO $ROLE; {tables}")
                .replace("$ROLE", &role.name)
        }));
    }
    plain.exec(
        &role.as_ref().map_or("PRAGMA foreign_keys = ON".into(), |it| format!("SET ROLE {it}")),
    );
    let names = twin.db.tables();
    for (way, mode, records) in LOADS {
        site.write("in.csv", format!("id,v\n{}\n", records.replace(' ', "\n")));
        let logon = role.as_ref().map(Role::key).unwrap_or_default();
        let key = if matches!(mode, "upsert" | "delete") { ", key = ['id']" } else { "" };
        site.job(&format!("{way}\n{logon}\nerror_limit = 9\napply = [{{ mode = '{mode}'{key} }}]"));

        let outcome = site.attempt().arg("--again").finish();

        if let Some(word) = refusal.filter(|_| outcome.status.code() == Some(8)) {
            assert_stopped_naming(&outcome, word);
            return assert_eq!(contents(&site, &names), contents(&twin, &names));
        }
        let refused = apply_plainly(&mut plain, mode, records);
        assert_eq!(contents(&site, &names), contents(&twin, &names), "{mode} {records}\n{outcome}");
        assert_eq!(rejected(&site, &outcome), refused, "{mode} {records}\n{outcome}");
        outcome.exits(if refused.is_empty() { 0 } else { 4 });
    }
    assert!(refusal.is_none(), "it was not refused");
}

/// Returns the numbers of the records that fail, or that find no row to delete.
fn apply_plainly(session: &mut Session, mode: &str, records: &str) -> Vec<u64> {
    if mode == "replace" {
        session.exec("DELETE FROM t");
    }
    let mut applies = |record: &str| {
        let (id, v) = record.split_once(',').unwrap();
        let v = if v.is_empty() { "NULL".to_owned() } else { format!("'{v}'") };
        let exists = !session.rows(&format!("SELECT 1 FROM t WHERE id = {id}")).is_empty();
        let sql = match (mode, exists) {
            ("delete", false) => return false,
            ("delete", true) => format!("DELETE FROM t WHERE id = {id}"),
            ("upsert", true) => format!("UPDATE t SET v = {v} WHERE id = {id}"),
            _ => format!("INSERT INTO t (id, v) VALUES ({id}, {v})"),
        };
        session.try_exec(&sql).is_ok()
    };
    (1..).zip(records.split(' ')).filter(|(_, record)| !applies(record)).map(|it| it.0).collect()
}

/// The rows of the named tables, less those in which a virtual table keeps its index.
fn contents(site: &Site, names: &[String]) -> Vec<String> {
    let mut session = site.db.session();
    let mut rows = Vec::new();
    for name in names.iter().filter(|name| !name.contains('_')) {
        let own = session.rows(&format!("SELECT * FROM {name}"));
        rows.extend(own.iter().map(|row| format!("{name}: {row}")));
    }
    rows.sort();
    rows
}
