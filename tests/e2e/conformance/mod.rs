//! What every database must do, written once against the traits of `longshore-database`. Where
//! databases differ, a test expects what the database's capabilities state.

mod bulk_path;
mod capabilities;
mod catalog;
mod dialect;
mod guards;
mod locks;
mod marks;
mod neighbours;
mod own_tables;
mod session;
mod successors;

use longshore_connect::Address;
use longshore_database::{Connector, Database, IfMissing, TableName};
use longshore_model::control::Control;
use longshore_tests::Site;

const MARK: &str = "longshore:test";

fn address(site: &Site) -> Address {
    Address::parse(&site.db.url(), site.folder()).unwrap()
}

/// A connection such as another process would have.
fn connect(site: &Site) -> Box<dyn Database> {
    Connector::new(address(site), Control::default()).connect(IfMissing::Fail).unwrap()
}

fn named(db: &mut dyn Database, name: &str) -> TableName {
    TableName { schema: db.default_schema().unwrap(), name: name.into() }
}

/// Creates the table `t`, and connects.
fn with_table(site: &Site, columns: &str) -> (Box<dyn Database>, TableName) {
    site.db.exec(&format!("CREATE TABLE t ({columns})"));
    let mut db = connect(site);
    let table = named(&mut *db, "t");
    (db, table)
}

/// Runs `action` in a transaction, and commits it.
fn committed<T>(db: &mut dyn Database, action: impl FnOnce(&mut dyn Database) -> T) -> T {
    db.begin().unwrap();
    let result = action(db);
    db.commit().unwrap();
    result
}
