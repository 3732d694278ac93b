//! Keeping a run's tables from those who may not read its targets.
//!
//! A grant on a schema or a database, as `db_datareader` has, reaches every new table in it. Only a
//! DENY stops that, and only the table's owner gets past a DENY to `public`. So a login that may own
//! the tables closes them. Any other has to show that such grants reach the targets whole as well.

use super::connection::Mssql;
use super::features::{GRANT_SIGHT, SEES_ALL};
use crate::ledger::own::OwnTables;
use crate::rules::Layout;
use crate::{Audience, Datum, Session, Subject, TableName};
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::quote;
use std::collections::BTreeSet;

/// `$1` is a schema. Babelfish has no DENY.
const MAY_CLOSE: &str = "
    SELECT CASE WHEN HAS_PERMS_BY_NAME(QUOTENAME($1), 'SCHEMA', 'CONTROL') = 1
        AND SERVERPROPERTY('Babelfish') IS NULL THEN 1 ELSE 0 END";

/// What narrows the audience of the target `$1`, in the schema `$2`, against a new table in `$3`.
/// Each query has a row if it does.
const NARROWING: [(&str, &str); 5] = [
    (
        "has a DENY",
        "SELECT 1 FROM sys.database_permissions WHERE state = 'D' AND type IN ('SL', 'CL')
        AND ((class = 1 AND major_id = OBJECT_ID($1))
            OR (class = 3 AND major_id = SCHEMA_ID($2) AND major_id <> SCHEMA_ID($3)))",
    ),
    (
        "has a masked column",
        "SELECT 1 FROM sys.columns WHERE object_id = OBJECT_ID($1) AND is_masked = 1",
    ),
    (
        "has a security policy",
        "IF OBJECT_ID('sys.security_predicates') IS NOT NULL
        SELECT 1 FROM sys.security_predicates WHERE target_object_id = OBJECT_ID($1) AND predicate_type = 0",
    ),
    (
        "is in a schema with fewer readers",
        "SELECT 1 FROM sys.database_permissions AS here
        WHERE class = 3 AND major_id = SCHEMA_ID($3) AND state IN ('G', 'W') AND type IN ('SL', 'CL')
        AND grantee_principal_id <> USER_ID() AND NOT EXISTS (
            SELECT 1 FROM sys.database_permissions
            WHERE class = 3 AND major_id = SCHEMA_ID($2) AND state IN ('G', 'W') AND type IN ('SL', 'CL')
            AND grantee_principal_id = here.grantee_principal_id)",
    ),
    (
        "is in a schema with another owner",
        "SELECT 1 FROM sys.schemas AS here, sys.schemas AS there WHERE here.name = $3 AND there.name = $2
        AND here.principal_id NOT IN (there.principal_id, USER_ID(), USER_ID('dbo'))",
    ),
];

/// What a login can do and see about the readers of one schema's new tables.
pub struct Readers {
    pub may_close: bool,
    pub sees_all: bool,
    /// A target that fewer may read, and why.
    pub narrower: Option<String>,
}

impl Audience for Mssql {
    fn role_switches(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// This login's name, if another has closed the table.
    fn stranger_to(&mut self, table: &TableName) -> Result<Option<String>> {
        let sql = "IF OBJECT_ID($1, 'U') IS NOT NULL SELECT USER_NAME() FROM sys.tables
        WHERE object_id = OBJECT_ID($1)
        AND (principal_id <> USER_ID() OR HAS_PERMS_BY_NAME($1, 'OBJECT', 'SELECT') = 0)";
        Ok(self.value(sql, &[Datum::Text(table.sql())])?.shown())
    }

    fn partial_viewer(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    fn publication_of(&mut self, _schema: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn share(&mut self, _table: &TableName, _subject: Subject) -> Result<()> {
        Ok(())
    }
}

/// Refuses a job whose tables could be read by some who may not read its targets.
pub fn check(db: &mut Mssql, layout: &Layout, plan: &Plan) -> Result<()> {
    let targets: Vec<_> = layout.targets.iter().map(|table| table.name.clone()).collect();
    let own = OwnTables::name(db, plan, &targets)?;
    let tables = own.work_tables().chain(own.error_tables()).chain([&own.log]);
    let schemas: BTreeSet<_> = tables.map(|table| &table.schema).collect();
    schemas.iter().try_for_each(|schema| Readers::read(db, schema, &targets)?.check(schema))
}

impl Readers {
    /// Every target counts, since each work table holds whole records.
    fn read(db: &mut Mssql, schema: &str, targets: &[TableName]) -> Result<Self> {
        let may_close = may_close(db, schema)?;
        let sees_all = db.value(&format!("SELECT {SEES_ALL}"), &[])?.number() == 1;
        let mut narrower = None;
        for target in targets.iter().filter(|_| !may_close) {
            let names = [Datum::Text(target.sql()), target.schema.as_str().into(), schema.into()];
            for (what, sql) in NARROWING {
                if narrower.is_none() && !db.query(sql, &names)?.is_empty() {
                    narrower = Some(format!("{target} {what}"));
                }
            }
        }
        Ok(Self { may_close, sees_all, narrower })
    }

    pub fn check(&self, schema: &str) -> Result<()> {
        let close = format!(
            "grant this login CONTROL on the schema {schema}, or name tables in a schema that it \
             owns as `work`, `et`, `uv` and `log` under [tables]"
        );
        let (why, advice) = match &self.narrower {
            _ if self.may_close => return Ok(()),
            Some(why) => (why.as_str(), format!("To have them closed, {close}.")),
            None if self.sees_all => return Ok(()),
            None => (
                "it cannot see whether a DENY or a security policy guards the target",
                format!("Either {GRANT_SIGHT}; or {close}."),
            ),
        };
        let message = format!(
            "the work and error tables would be open to every reader of the schema {schema}: this \
             login cannot close them, and {why}"
        );
        Err(Fault::job(message).advise(advice))
    }
}

fn may_close(db: &mut Mssql, schema: &str) -> Result<bool> {
    Ok(db.value(MAY_CLOSE, &[schema.into()])?.number() == 1)
}

/// Makes one of a run's tables this login's alone. False if it may not, and [`Readers::check`] has
/// passed instead.
pub fn close(db: &mut Mssql, table: &TableName) -> Result<bool> {
    if !may_close(db, &table.schema)? {
        return Ok(false);
    }
    let stranger = "SELECT USER_NAME() WHERE OBJECTPROPERTY(OBJECT_ID($1), 'OwnerId') <> USER_ID()";
    let user = db.value(stranger, &[Datum::Text(table.sql())])?;
    closing(table, user.text()).iter().try_for_each(|sql| db.script(sql)).map(|()| true)
}

/// A change of owner drops a table's permissions, so it comes first.
pub fn closing(table: &TableName, new_owner: Option<&str>) -> Vec<String> {
    let table = table.sql();
    let own =
        new_owner.map(|user| format!("ALTER AUTHORIZATION ON OBJECT::{table} TO {}", quote(user)));
    let deny = format!("DENY SELECT, INSERT, UPDATE, DELETE ON OBJECT::{table} TO public");
    own.into_iter().chain([deny]).collect()
}
