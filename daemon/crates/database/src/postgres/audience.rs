//! Keeping Longshore's tables from other roles, and from subscribers.

use crate::{Database, TableName, literal};
use longshore_model::fault::Result;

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

pub fn stranger_to(db: &mut dyn Database, table: &TableName) -> Result<Option<String>> {
    let sql = "SELECT current_user::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = $1::name AND relname = $2::name AND NOT pg_has_role(relowner, 'USAGE')";
    Ok(db.value(sql, &[table.schema.as_str().into(), table.name.as_str().into()])?.shown())
}

pub fn partial_viewer(db: &mut dyn Database, table: &TableName) -> Result<Option<String>> {
    let sql = "SELECT current_user::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = $1::name AND relname = $2::name AND row_security_active(pg_class.oid)";
    Ok(db.value(sql, &[table.schema.as_str().into(), table.name.as_str().into()])?.shown())
}

/// No table that survives a crash can be left out of such a publication.
pub fn publication_of(db: &mut dyn Database, schema: &str, version: u64) -> Result<Option<String>> {
    let of_schema = match version {
        150_000.. => {
            "oid IN (SELECT pnpubid FROM pg_publication_namespace \
            JOIN pg_namespace ON pg_namespace.oid = pnnspid WHERE nspname = $1::name)"
        }
        _ => "$1 IS NULL",
    };
    let sql =
        format!("SELECT min(pubname::text) FROM pg_publication WHERE puballtables OR {of_schema}");
    Ok(db.value(&sql, &[schema.into()])?.shown())
}
