//! SQL Server's catalog. An alias counts as the type under it.

use super::gathered::Gathered;
use super::type_names::TypeName;
use crate::schema::{Column, Identity, Native, Table, Ty};
use crate::source::{Reader, Texts};
use longshore_model::fault::Result;

const OWN: &str = "WITH own AS (
    SELECT t.object_id AS id, SCHEMA_NAME(t.schema_id) AS space, t.name FROM sys.tables t
    WHERE t.is_ms_shipped = 0 AND NOT EXISTS (SELECT 1 FROM sys.extended_properties p
        WHERE p.class = 1 AND p.major_id = t.object_id AND p.name = N'longshore'))";

const TABLES: &str = "
    SELECT space, name, (SELECT sum(p.rows) FROM sys.partitions p WHERE p.object_id = id AND p.index_id < 2) FROM own";

const COLUMNS: &str = "
    SELECT space, own.name, c.name, coalesce(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)),
        CAST(c.max_length AS int), CAST(c.precision AS int), CAST(c.scale AS int), c.is_nullable, d.definition,
        CAST(i.increment_value AS bigint),
        coalesce(CAST(i.last_value AS bigint) + CAST(i.increment_value AS bigint), CAST(i.seed_value AS bigint)),
        c.collation_name, c.is_computed
    FROM own JOIN sys.columns c ON c.object_id = id
    LEFT JOIN sys.default_constraints d ON d.parent_object_id = id AND d.parent_column_id = c.column_id
    LEFT JOIN sys.identity_columns i ON i.object_id = id AND i.column_id = c.column_id
    ORDER BY id, c.column_id";

const INDEXES: &str = "
    SELECT space, own.name, i.name, CASE WHEN i.is_primary_key = 1 THEN 'p' WHEN i.is_unique = 1 THEN 'u' ELSE 'i' END,
        CASE WHEN i.type IN (1, 2) AND i.has_filter = 0 AND i.is_disabled = 0 THEN c.name END, k.is_descending_key, NULL
    FROM own JOIN sys.indexes i ON i.object_id = id AND i.type > 0
    LEFT JOIN sys.index_columns k ON k.object_id = id AND k.index_id = i.index_id AND k.key_ordinal > 0
    LEFT JOIN sys.columns c ON c.object_id = id AND c.column_id = k.column_id
    ORDER BY id, i.index_id, k.key_ordinal";

const LINKS: &str = "
    SELECT space, own.name, f.name, COL_NAME(id, k.parent_column_id), OBJECT_SCHEMA_NAME(f.referenced_object_id),
        OBJECT_NAME(f.referenced_object_id), COL_NAME(f.referenced_object_id, k.referenced_column_id),
        f.delete_referential_action_desc, f.update_referential_action_desc, NULL
    FROM own JOIN sys.foreign_keys f ON f.parent_object_id = id
    JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
    ORDER BY id, f.name, k.constraint_column_id";

const OTHERS: &str = "
    SELECT SCHEMA_NAME(o.schema_id), own.name, CASE o.type WHEN 'V' THEN 'view' WHEN 'TR' THEN 'trigger'
        WHEN 'C' THEN 'check' WHEN 'SO' THEN 'sequence' WHEN 'SN' THEN 'synonym' ELSE 'routine' END, o.name
    FROM sys.objects o LEFT JOIN own ON id = o.parent_object_id
    WHERE o.is_ms_shipped = 0 AND o.type IN ('V', 'TR', 'C', 'SO', 'SN', 'P', 'FN', 'IF', 'TF') ORDER BY 1, 2, 3, 4";

pub fn read(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    let query = |reader: &mut dyn Reader, sql: &str| reader.texts(&format!("{OWN} {sql}"));
    gathered.schema.home = "dbo".into();
    for row in query(reader, TABLES)? {
        let rows = row.number(2).unwrap_or(0);
        gathered.add_table(Table { name: row.name(0), rows, ..Table::default() });
    }
    for row in query(reader, COLUMNS)? {
        if let Some(table) = gathered.table(&row).filter(|_| row.flag(12)) {
            table.leave_out("expression", row.text(2));
        }
        gathered.add_column(&row, column(&row), row.get(8));
    }
    gathered.add_indexes(&query(reader, INDEXES)?);
    gathered.add_links(&query(reader, LINKS)?);
    gathered.add_others(&query(reader, OTHERS)?);
    Ok(())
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
        "hierarchyid" | "geometry" | "geography" => "varbinary(max)".into(),
        "sql_variant" => "nvarchar(max)".into(),
        _ => base.into(),
    };
    let name = TypeName::of(&declared);
    let ty = match base {
        "bit" => Some(Ty::Boolean),
        "tinyint" => Some(Ty::Integer(2)),
        "money" => Some(Ty::Decimal(Some((19, 4)))),
        "smallmoney" => Some(Ty::Decimal(Some((10, 4)))),
        "smalldatetime" => Some(Ty::Timestamp(0)),
        "char" | "nchar" => name.length().map(Ty::Padded),
        _ => name.common(6),
    };
    Column {
        name: row.text(2).into(),
        ty: ty.unwrap_or(Ty::Text(None)),
        native: Native { declared, collation: row.get(11).map(Into::into), ..Native::default() },
        not_null: !row.flag(7),
        default: None,
        identity: row.number(9).map(|step| Identity { next: row.number(10), step }),
    }
}
