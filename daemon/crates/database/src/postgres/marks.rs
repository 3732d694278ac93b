//! A table's mark is its comment.

use super::connection::Postgres;
use super::settings;
use crate::{Database, Marks, Presence, Session, TableName, literal};
use longshore_model::fault::Result;

impl Marks for Postgres {
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        self.script(&format!("CREATE TABLE {} ({columns})", table.sql()))?;
        self.adopt(table, mark)
    }

    fn adopt(&mut self, table: &TableName, mark: &str) -> Result<()> {
        self.script(&format!("COMMENT ON TABLE {} IS {}", table.sql(), literal(mark)))?;
        close(self, table)
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        let sql = "SELECT obj_description(pg_class.oid, 'pg_class') FROM pg_class \
            JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = $1::name AND relname = $2::name";
        let rows = self.query(sql, &[table.schema.as_str().into(), table.name.as_str().into()])?;
        Ok(rows.first().map_or(Presence::Absent, |row| Presence::of(row[0].text())))
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        let (change, restore) = settings::for_a_while(&[("lock_timeout", "5s")]);
        self.script(&format!("{change}; DROP TABLE {}; {restore}", table.sql()))
    }
}

/// Takes away every grant on the table, such as those of default privileges. A table with no key also
/// gets a replica identity, without which nothing can be deleted from it once it is published.
pub fn close(db: &mut dyn Database, table: &TableName) -> Result<()> {
    let name = literal(&table.sql());
    let body = format!(
        "DECLARE own regclass := {name}; other text;
        BEGIN
            FOR other IN
                SELECT DISTINCT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
                FROM pg_class, aclexplode(relacl) WHERE oid = own AND grantee <> relowner
            LOOP
                EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', own, other);
            END LOOP;
            IF EXISTS (SELECT FROM pg_class WHERE oid = own AND relkind = 'r')
                AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = own AND indisprimary)
            THEN
                EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', own);
            END IF;
        END"
    );
    db.script(&format!("DO {}", literal(&body)))
}
