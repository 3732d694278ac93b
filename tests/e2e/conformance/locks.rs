//! The job lock, the lock on setups, and pinning a definition.

use super::{address, committed, connect, with_table};
use longshore_database::{Connector, IfMissing};
use longshore_model::control::Control;
use longshore_model::name::JobName;
use longshore_tests::wait_until;
use longshore_tests::{Site, on_mysql_too};

on_mysql_too!(
    a_job_is_one_connection_s_until_that_ends,
    a_setup_waits_for_the_one_before_and_then_sees_its_work,
    a_pinned_version_changes_with_the_definition_and_not_with_the_rows,
);

fn a_job_is_one_connection_s_until_that_ends(site: Site) {
    let [job, other] = ["job", "other"].map(|name| name.parse::<JobName>().unwrap());
    let (mut first, mut second) = (connect(&site), connect(&site));
    assert!(first.hold(&job).unwrap());
    committed(&mut *first, |_| ());
    first.begin().unwrap();
    first.rollback().unwrap();

    assert!(!second.hold(&job).unwrap());
    assert!(connect(&site).hold(&other).unwrap());
    assert!(connect(&site.another()).hold(&job).unwrap());

    drop(first);
    let lingers = second.dialect().capabilities().lock_outlives_client;
    assert_eq!(lingers, !address(&site).servers().is_empty(), "only a server can keep a lock");
    match lingers {
        true => wait_until("the job is free", || second.hold(&job).unwrap()),
        false => assert!(second.hold(&job).unwrap()),
    }
}

fn a_setup_waits_for_the_one_before_and_then_sees_its_work(site: Site) {
    let (mut first, _) = with_table(&site, "id integer");
    let control = Control::default();
    let connector = Connector::new(address(&site), control.clone());
    first.begin().unwrap();
    first.exclude_other_setups().unwrap();

    let second = std::thread::spawn(move || {
        committed(&mut *connector.connect(IfMissing::Fail).unwrap(), |db| {
            db.exclude_other_setups().unwrap();
            db.value("SELECT count(*) FROM t", &[]).unwrap().number()
        })
    });
    wait_until("it waits", || control.live().waiting.is_some() || second.is_finished());
    first.script("INSERT INTO t VALUES (1)").unwrap();
    first.commit().unwrap();

    assert_eq!(second.join().unwrap(), 1);
}

fn a_pinned_version_changes_with_the_definition_and_not_with_the_rows(site: Site) {
    let (mut db, table) = with_table(&site, "id integer");
    let mut version = || committed(&mut *db, |db| db.pin(&table, false).unwrap());
    let first = version();

    site.db.exec("INSERT INTO t VALUES (1)");
    assert_eq!(version(), first);
    site.db.exec("ALTER TABLE t ADD more integer");
    assert_ne!(version(), first);
}
