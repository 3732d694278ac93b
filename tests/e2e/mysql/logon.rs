//! Reaching the server.

use longshore_tests::{Backend, Site};

#[test]
fn the_harness_has_a_server() {
    let site = Site::new(Backend::Mysql);
    site.db.exec("CREATE TABLE t (b bytea, s text); INSERT INTO t VALUES (x'00ff', 'é')");
    assert_eq!(site.db.rows("SELECT * FROM t"), [r"\x00ff|é"]);
    assert_eq!(site.db.tables(), ["t"]);
    assert!(site.db.session().try_exec("SELECT 1; SELECT nothing").is_err());
}
