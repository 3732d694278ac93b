//! Keeping Longshore's tables from other roles, and from subscribers.

use super::connection::Postgres;
use super::{share, views};
use crate::{Audience, Session, Subject, TableName, literal};
use longshore_model::fault::Result;

impl Audience for Postgres {
    fn role_switches(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT format('SET ROLE %I', rolname) FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')
            AND rolname <> current_user AND current_setting('is_superuser') = 'off' ORDER BY rolname";
        Ok(self.query(sql, &[])?.iter().map(|row| row[0].string()).collect())
    }

    fn stranger_to(&mut self, table: &TableName) -> Result<Option<String>> {
        let sql = "SELECT current_user::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = $1::name AND relname = $2::name AND NOT pg_has_role(relowner, 'USAGE')";
        Ok(self.value(sql, &[table.schema.as_str().into(), table.name.as_str().into()])?.shown())
    }

    /// A policy or a view may go by a setting that the job makes, as well as by the role.
    fn partial_viewer(&mut self, table: &TableName) -> Result<Option<String>> {
        let (schema, name) = (literal(&table.schema), literal(&table.name));
        let found = self.look_up(&format!(
            "SELECT current_user::text, pg_class.oid::bigint, (relkind = 'v')::int
            FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = {schema} AND relname = {name} AND (row_security_active(pg_class.oid) OR relkind = 'v')"
        ))?;
        let Some(found) = found.first() else { return Ok(None) };
        let varies = views::varies_by_role(&format!("{}::oid", found[1].number()));
        if found[2].number() == 1 && self.look_up(&format!("SELECT 1 WHERE {varies}"))?.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!("{} in job {}", found[0].string(), self.job)))
    }

    /// No table that survives a crash can be left out of such a publication.
    fn publication_of(&mut self, schema: &str) -> Result<Option<String>> {
        let of_schema = match self.version {
            150_000.. => {
                "oid IN (SELECT pnpubid FROM pg_publication_namespace \
            JOIN pg_namespace ON pg_namespace.oid = pnnspid WHERE nspname = $1::name)"
            }
            _ => "$1 IS NULL",
        };
        let sql = format!(
            "SELECT min(pubname::text) FROM pg_publication WHERE puballtables OR {of_schema}"
        );
        Ok(self.value(&sql, &[schema.into()])?.shown())
    }

    fn share(&mut self, table: &TableName, subject: Subject) -> Result<()> {
        share::share(self, table, subject)
    }
}
