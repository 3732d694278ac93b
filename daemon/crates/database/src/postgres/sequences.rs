//! Moving sequences past the values that a load has put into their columns.

use crate::{Database, Datum, TableName, literal};
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// The sequences that the column `$2` draws from, in the table `$1`, its parents or its partitions.
const SEQUENCES: &str = r"
    WITH RECURSIVE
    up (id) AS (SELECT $1::regclass::oid UNION SELECT inhparent FROM pg_inherits JOIN up ON inhrelid = id),
    down (id) AS (SELECT $1::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN down ON inhparent = id)
    SELECT DISTINCT seqrelid::regclass::text, seqincrement, seqmin, seqmax,
        has_sequence_privilege(seqrelid, 'SELECT')::int
    FROM (TABLE up UNION TABLE down) AS kin JOIN pg_attribute ON attrelid = id AND attname = $2::name
    CROSS JOIN LATERAL (
        SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'i'
            AND refclassid = 'pg_class'::regclass AND refobjid = id AND refobjsubid = attnum
        UNION SELECT refobjid FROM pg_attrdef
        JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
            AND refclassid = 'pg_class'::regclass
        WHERE adrelid = id AND adnum = attnum
            AND pg_get_expr(adbin, adrelid) ~ '^\(?nextval\(''.*''::regclass\)(\)::\w+)?$'
        UNION SELECT refobjid FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = atttypid
            AND refclassid = 'pg_class'::regclass AND NOT atthasdef
    ) AS used (sequence) JOIN pg_sequence ON seqrelid = sequence";

/// A sequence keeps to its own steps, which other servers' sequences may interleave with.
pub fn advance(db: &mut dyn Database, table: &TableName, column: &str) -> Result<()> {
    for row in db.query(SEQUENCES, &[table.sql().as_str().into(), column.into()])? {
        let (sequence, column) = (row[0].string(), quote(column));
        let (name, rises) = (literal(&sequence), row[1].number() > 0);
        // Only a sequence's own row says where it was restarted.
        let next = match row[4] {
            Datum::Integer(1) => {
                format!(
                    "SELECT last_value::numeric + CASE WHEN is_called THEN $1 ELSE 0 END FROM {sequence}"
                )
            }
            _ => format!(
                "SELECT coalesce(pg_sequence_last_value({name})::numeric + $1, nextval({name}))"
            ),
        };
        let sql = format!(
            "SELECT setval({name}, (next + div(far - next, $1) * $1)::bigint)
            FROM ({next}) AS now (next),
                (SELECT {}({column})::numeric FROM {} WHERE {column} BETWEEN $2 AND $3) AS loaded (far)
            WHERE (far - next) * $1 >= 0",
            if rises { "max" } else { "min" },
            table.sql()
        );
        db.query(&sql, &row[1..4])?;
    }
    Ok(())
}
