//! What a connection knows of the other sessions on its server.

use super::{connect, with_table};
use longshore_connect::Address;
use longshore_database::{Connector, IfMissing};
use longshore_model::control::Control;
use longshore_tests::{Backend, Site, wait_until};

#[test]
fn a_transaction_is_in_the_way_only_while_another_waits_for_it() {
    let site = Site::new(Backend::Postgres);
    let (mut db, _) = with_table(&site, "id integer PRIMARY KEY");
    let mut bystander = connect(&site);
    db.begin().unwrap();
    db.script("INSERT INTO t VALUES (1)").unwrap();
    assert!(!db.is_in_the_way().unwrap());

    std::thread::scope(|scope| {
        scope.spawn(|| site.db.exec("INSERT INTO t VALUES (1)"));
        wait_until("the other insert waits", || db.is_in_the_way().unwrap());
        assert!(!bystander.is_in_the_way().unwrap());
        db.rollback().unwrap();
    });

    assert!(!db.is_in_the_way().unwrap());
}

#[test]
fn a_quarter_of_the_free_connections_are_spare() {
    let site = Site::new(Backend::Postgres);
    let name = site.db.name();
    site.db.exec(&format!("CREATE ROLE {name} LOGIN CONNECTION LIMIT 9"));
    let url = site.db.url().replace("postgres@", &format!("{name}@"));
    let connector =
        Connector::new(Address::parse(&url, site.folder()).unwrap(), Control::default());
    let mut db = connector.connect(IfMissing::Fail).unwrap();
    assert_eq!(db.spare_connections().unwrap(), 2);

    site.db.exec(&format!("ALTER DATABASE {name} CONNECTION LIMIT 4"));
    assert_eq!(db.spare_connections().unwrap(), 0);
    assert_eq!(connect(&Site::new(Backend::Sqlite)).spare_connections().unwrap(), 0);
}
