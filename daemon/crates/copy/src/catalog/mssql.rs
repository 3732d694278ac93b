//! SQL Server's catalog. An alias counts as the type under it.

use super::gathered::Gathered;
use super::type_names::TypeName;
use crate::schema::{Column, Identity, Native, Preset, Table, Ty};
use crate::source::{Reader, Texts};
use longshore_model::fault::{Cause, Fault, Result};

const OWN: &str = "WITH own AS (
    SELECT t.object_id AS id, SCHEMA_NAME(t.schema_id) AS space, t.name FROM sys.tables t
    WHERE t.is_ms_shipped = 0 AND NOT EXISTS (SELECT 1 FROM sys.extended_properties p
        WHERE p.class = 1 AND p.major_id = t.object_id AND p.name = N'longshore'))";

const TABLES: &str = "
    SELECT space, name, (SELECT sum(p.rows) FROM sys.partitions p WHERE p.object_id = id AND p.index_id < 2) FROM own";

/// A login that may only read is shown that there is a default, and not what it is.
const COLUMNS: &str = "
    SELECT space, own.name, c.name, coalesce(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)),
        CAST(c.max_length AS int), CAST(c.precision AS int), CAST(c.scale AS int), c.is_nullable,
        coalesce(d.definition, CASE WHEN c.default_object_id <> 0 AND c.is_computed = 0 THEN N'?' END),
        CAST(i.increment_value AS varchar(40)), CAST(i.seed_value AS varchar(40)), CAST(i.last_value AS varchar(40)),
        c.collation_name, c.is_computed
    FROM own JOIN sys.columns c ON c.object_id = id
    LEFT JOIN sys.default_constraints d ON d.parent_object_id = id AND d.parent_column_id = c.column_id
    LEFT JOIN sys.identity_columns i ON i.object_id = id AND i.column_id = c.column_id
    ORDER BY id, c.column_id";

const INDEXES: &str = "
    SELECT space, own.name, i.name, CASE WHEN i.is_primary_key = 1 THEN 'p' WHEN i.is_unique = 1 THEN 'u' ELSE 'i' END,
        CASE WHEN i.type IN (1, 2) AND i.has_filter = 0 AND i.is_disabled = 0 THEN c.name END, k.is_descending_key, NULL
    FROM own JOIN sys.indexes i ON i.object_id = id AND i.type > 0 AND i.is_hypothetical = 0
    LEFT JOIN sys.index_columns k ON k.object_id = id AND k.index_id = i.index_id AND k.key_ordinal > 0
    LEFT JOIN sys.columns c ON c.object_id = id AND c.column_id = k.column_id
    ORDER BY id, i.index_id, k.key_ordinal";

/// A key that is disabled gets no columns, so that it is left out.
const LINKS: &str = "
    SELECT space, own.name, f.name, CASE WHEN f.is_disabled = 0 THEN COL_NAME(id, k.parent_column_id) END,
        OBJECT_SCHEMA_NAME(f.referenced_object_id), OBJECT_NAME(f.referenced_object_id),
        COL_NAME(f.referenced_object_id, k.referenced_column_id),
        f.delete_referential_action_desc, f.update_referential_action_desc, NULL
    FROM own JOIN sys.foreign_keys f ON f.parent_object_id = id
    JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
    ORDER BY id, f.name, k.constraint_column_id";

const OTHERS: &str = "
    SELECT SCHEMA_NAME(o.schema_id), own.name, CASE o.type WHEN 'V' THEN 'view' WHEN 'TR' THEN 'trigger'
        WHEN 'C' THEN 'check' WHEN 'SO' THEN 'sequence' WHEN 'SN' THEN 'synonym' ELSE 'routine' END, o.name
    FROM sys.objects o LEFT JOIN own ON id = o.parent_object_id
    WHERE o.is_ms_shipped = 0 AND o.type IN ('V', 'TR', 'C', 'SO', 'SN', 'P', 'FN', 'IF', 'TF')
        AND (o.type <> 'C' OR id IS NOT NULL)
    ORDER BY 1, 2, 3, 4";

/// Masks, encrypted columns and policies all came with version 2016.
const CAN_HIDE: &str = "SELECT 1 WHERE OBJECT_ID('sys.security_predicates') IS NOT NULL";

/// The columns whose values this login would not get as they are.
const VEILED: &str = "
    SELECT space, own.name, c.name, c.is_masked FROM own JOIN sys.columns c ON c.object_id = id
    CROSS APPLY (SELECT QUOTENAME(space) + '.' + QUOTENAME(own.name) AS path) AS t
    WHERE CASE WHEN c.encryption_type > 0 THEN 1 WHEN c.is_masked = 0 THEN 0
        WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 1 THEN 0
        WHEN HAS_PERMS_BY_NAME(t.path, 'OBJECT', 'UNMASK', c.name, 'COLUMN') = 1 THEN 0 ELSE 1 END = 1";

const FILTERED: &str = "
    SELECT space, own.name, p.name FROM own
    JOIN sys.security_predicates f ON f.target_object_id = id AND f.predicate_type = 0
    JOIN sys.security_policies p ON p.object_id = f.object_id AND p.is_enabled = 1";

fn query(reader: &mut dyn Reader, sql: &str) -> Result<Vec<Texts>> {
    reader.texts(&format!("{OWN} {sql}"))
}

pub fn read(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    gathered.schema.home = "dbo".into();
    for row in query(reader, TABLES)? {
        let rows = row.number(2).unwrap_or(0);
        gathered.add_table(Table { name: row.name(0), rows, ..Table::default() });
    }
    for row in query(reader, COLUMNS)? {
        add_column(gathered, &row);
    }
    gathered.add_indexes(&query(reader, INDEXES)?);
    gathered.add_links(&query(reader, LINKS)?);
    gathered.add_others(&query(reader, OTHERS)?);
    if reader.first(CAN_HIDE)?.flag(0) { refuse_hidden(reader, gathered) } else { Ok(()) }
}

/// The server would give other values, or fewer rows, without a word.
fn refuse_hidden(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    let refusal = |why: String, remedy: &str| {
        let advice = format!("{remedy}, or leave the table out with --exclude.");
        Err(Fault::new(Cause::Job, why).advise(advice))
    };
    if let Some(row) = query(reader, VEILED)?.iter().find(|row| gathered.table(row).is_some()) {
        let column = format!("{}.{}", row.name(0), row.text(2));
        return match row.flag(3) {
            true => refusal(format!("{column} is masked"), "Grant UNMASK to the login"),
            false => refusal(format!("{column} is encrypted"), "Decrypt it"),
        };
    }
    for row in query(reader, FILTERED)? {
        let Some(table) = gathered.table(&row) else { continue };
        let count = format!("SELECT count_big(*) FROM {}", reader.relation(table));
        if reader.first(&count)?.number(0) < Some(table.rows) {
            let why = format!("the policy {} hides rows of {}", row.text(2), table.name);
            return refusal(why, "Use a login that sees them all");
        }
        table.leave_out("policy", row.text(2));
    }
    Ok(())
}

fn add_column(gathered: &mut Gathered, row: &Texts) {
    let mut column = column(row);
    column.default = match row.text(8).trim_matches(['(', ')']).to_ascii_lowercase().as_str() {
        "getutcdate" | "sysutcdatetime" => Some(Preset::NowInUtc),
        "newsequentialid" => Some(Preset::NewUuid),
        _ => None,
    };
    let Some(table) = gathered.table(row) else { return };
    if row.flag(13) {
        table.leave_out("expression", &column.name);
    }
    if !column.native.declared.starts_with(row.text(3)) {
        table.leave_out("type", &column.name);
    }
    let default = row.get(8).filter(|_| column.default.is_none());
    gathered.add_column(row, column, default);
}

fn column(row: &Texts) -> Column {
    let (base, bytes) = (row.text(3), row.number::<u32>(4));
    let length = |unit: u32| bytes.map_or("max".into(), |bytes| (bytes / unit).to_string());
    let declared = match base {
        "char" | "varchar" | "binary" | "varbinary" => format!("{base}({})", length(1)),
        "nchar" | "nvarchar" => format!("{base}({})", length(2)),
        "decimal" | "numeric" => format!("{base}({},{})", row.text(5), row.text(6)),
        "time" | "datetime2" | "datetimeoffset" => format!("{base}({})", row.text(6)),
        // Nothing can be written to a row version.
        "timestamp" | "rowversion" => "binary(8)".into(),
        "hierarchyid" | "geometry" | "geography" => format!("varbinary({})", length(1)),
        "sql_variant" => "nvarchar(max)".into(),
        _ => base.into(),
    };
    let name = TypeName::of(&declared);
    let ty = match base {
        "bit" => Some(Ty::Boolean),
        "tinyint" => Some(Ty::Integer(2)),
        "money" => Some(Ty::Decimal(Some((19, 4)))),
        "smallmoney" => Some(Ty::Decimal(Some((10, 4)))),
        "datetime" => Some(Ty::Timestamp(3)),
        "smalldatetime" => Some(Ty::Timestamp(0)),
        "char" | "nchar" => name.length().map(Ty::Padded),
        _ => name.common(6),
    };
    Column {
        name: row.text(2).into(),
        ty: ty.unwrap_or(Ty::Text(None)),
        native: Native { declared, collation: row.get(12).map(Into::into), ..Native::default() },
        not_null: !row.flag(7),
        default: None,
        identity: row.number(9).map(|step| {
            let next = row.number::<i64>(11).map_or(row.number(10), |last| last.checked_add(step));
            Identity { next, step }
        }),
    }
}
