//! The catalog of MySQL and MariaDB, for the database that the URL names. Its tables have no schema.

use super::defaults::string;
use super::definition::{Part, parts};
use super::gathered::{Gathered, action};
use super::type_names::TypeName;
use crate::schema::{Column, Identity, Native, Preset, Table, Ty};
use crate::source::{Reader, Texts};
use longshore_database::{MYSQL_INSTANTS, TableName};
use longshore_job::Flavor;
use longshore_model::fault::Result;

const TABLES: &str = "
    SELECT '', table_name, table_rows, avg_row_length > 16384 OR data_length > 65536 * (table_rows + 8),
        coalesce(transactions, 'NO') <> 'YES', auto_increment
    FROM information_schema.tables LEFT JOIN information_schema.engines USING (engine)
    WHERE table_schema = database() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
        AND table_comment NOT LIKE 'longshore:%'";

const COLUMNS: &str = "
    SELECT '', table_name, column_name, column_type, is_nullable = 'NO', column_default, extra,
        collation_name, character_maximum_length, column_comment
    FROM information_schema.columns WHERE table_schema = database() ORDER BY ordinal_position";

/// A unique index on the start of a text is more than its columns.
const INDEXES: &str = "
    SELECT '', table_name, index_name, IF(index_name = 'PRIMARY', 'p', IF(non_unique, 'i', 'u')),
        IF(index_type IN ('BTREE', 'HASH') AND (sub_part IS NULL OR non_unique OR index_name = 'PRIMARY'), column_name, NULL),
        collation <=> 'D', NULL
    FROM information_schema.statistics WHERE table_schema = database()
    ORDER BY CAST(table_name AS BINARY), index_name, seq_in_index";

/// MariaDB shows no constraint to a user who may only read, so the actions and the checks are taken from
/// each table's definition.
const LINKS: &str = "
    SELECT '', table_name, constraint_name, column_name, nullif(referenced_table_schema, database()),
        referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE table_schema = database() AND referenced_table_name IS NOT NULL
    ORDER BY CAST(table_name AS BINARY), constraint_name, ordinal_position";

/// They are asked one by one, since their names differ in collation.
const OTHERS: [&str; 6] = [
    "SELECT '', NULL, lower(table_type), table_name FROM information_schema.tables
     WHERE table_schema = database() AND table_type IN ('VIEW', 'SEQUENCE') ORDER BY 4",
    "SELECT '', NULL, 'routine', routine_name FROM information_schema.routines
     WHERE routine_schema = database() ORDER BY 4",
    "SELECT '', NULL, 'event', event_name FROM information_schema.events
     WHERE event_schema = database() ORDER BY 4",
    "SELECT '', event_object_table, 'trigger', trigger_name FROM information_schema.triggers
     WHERE trigger_schema = database() ORDER BY 4",
    "SELECT '', table_name, 'history', '' FROM information_schema.tables
     WHERE table_schema = database() AND table_type = 'SYSTEM VERSIONED'",
    "SELECT DISTINCT '', table_name, 'partitioning', '' FROM information_schema.partitions
     WHERE table_schema = database() AND partition_name IS NOT NULL",
];

pub fn read(reader: &mut dyn Reader, gathered: &mut Gathered) -> Result<()> {
    let is_mariadb = reader.first("SELECT version()")?.text(0).contains("MariaDB");
    if !is_mariadb {
        reader.script("SET SESSION information_schema_stats_expiry = 0")?;
    }
    let tables = reader.texts(TABLES)?;
    for row in &tables {
        let (rows, is_bulky) = (row.number(2).unwrap_or(0), row.flag(3));
        let table = Table { name: row.name(0), rows, is_bulky, ..Table::default() };
        gathered.add_table(Table { is_unsteady: row.flag(4), ..table });
    }
    for row in reader.texts(COLUMNS)? {
        let (mut column, extra) = (column(&row), row.text(6).to_ascii_lowercase());
        let Some(table) = gathered.table(&row) else { continue };
        if extra.contains("auto_increment") {
            let next = tables.iter().find(|it| it.0[..2] == row.0[..2]).and_then(|it| it.number(5));
            column.identity = Some(Identity { next, step: 1 });
        }
        for (words, kind) in [(" generated", "expression"), ("on update", "on update")] {
            extra.contains(words).then(|| table.leave_out(kind, &column.name));
        }
        // MySQL gives a plain default as its value, and MariaDB as SQL.
        let is_sql =
            is_mariadb || extra.contains("default_generated") || row.text(3).starts_with("bit");
        column.default = row.get(5).filter(|_| !is_sql).map(|it| Preset::Value(it.into()));
        let sql = row.get(5).filter(|_| is_sql).map(|sql| match sql.strip_prefix("_utf8mb4") {
            Some(string) if !is_mariadb => string.replace("\\'", "'").replace("\\\\", "\\"),
            _ => sql.to_owned(),
        });
        gathered.add_column(&row, column, sql.as_deref());
    }
    gathered.add_indexes(&reader.texts(INDEXES)?);
    gathered.add_links(&reader.texts(LINKS)?);
    for table in gathered.tables() {
        let definition =
            reader.first(&format!("SHOW CREATE TABLE {}", reader.path(&table.name)))?;
        parts(definition.text(1), Flavor::Mysql).iter().for_each(|part| complete(table, part));
    }
    for sql in OTHERS {
        gathered.add_others(&reader.texts(sql)?);
    }
    let grants = reader.texts("SHOW GRANTS")?;
    if !grants
        .iter()
        .any(|it| it.text(0).contains("ALL PRIVILEGES") || it.text(0).contains("TRIGGER"))
    {
        let name =
            TableName { schema: String::new(), name: "any triggers, routines and events".into() };
        gathered.schema.others.push((name, "hidden from this user".into()));
    }
    Ok(())
}

/// Takes a foreign key's actions, or a check, from a part of the table's definition.
fn complete(table: &mut Table, part: &Part) {
    let name = part.name();
    let on = |event| {
        let words =
            part.after(&["on", event]).unwrap_or_default().iter().take_while(|word| **word != "ON");
        action(&Vec::from_iter(words.copied()).join(" "))
    };
    for link in
        table.links.iter_mut().filter(|it| it.name == name && part.after(&["foreign"]).is_some())
    {
        (link.on_delete, link.on_update) = (on("delete"), on("update"));
    }
    // MariaDB's `json` is text with this check.
    let is_json = part.inner.ends_with(&format!("(json_valid(`{}`))", name.replace('`', "``")));
    match table.columns.iter_mut().find(|it| it.name == name) {
        Some(column) if is_json => {
            (column.ty, column.native) =
                (Ty::Json, Native { declared: "json".into(), ..Native::default() });
        }
        _ if part.after(&["check"]).is_some() => table.leave_out("check", &name),
        _ => {}
    }
}

fn column(row: &Texts) -> Column {
    let (mut declared, name) = (row.text(3).to_owned(), TypeName::of(row.text(3)));
    let ty = match &*name.words {
        "tinyint" if name.numbers == [1] => Ty::Flag,
        "bit" => match name.length() {
            None | Some(1) => Ty::Boolean,
            Some(64) => Ty::Unsigned,
            Some(_) => Ty::Integer(8),
        },
        "year" => Ty::Integer(2),
        "float" => Ty::Float32,
        "time" => Ty::Duration(name.decimals(0)),
        "datetime" if row.text(9) == MYSQL_INSTANTS => Ty::Instant(name.decimals(0)),
        "timestamp" => Ty::Instant(name.decimals(0)),
        "enum" | "set" => {
            declared = format!("{}({})", name.words, members(&declared).join(","));
            Ty::Text(row.number(8).filter(|length| *length > 0))
        }
        "inet4" | "inet6" => Ty::Text(Some(45)),
        // The rest are shapes.
        _ => name.common(0).unwrap_or(Ty::Bytes(None)),
    };
    Column {
        name: row.text(2).into(),
        ty,
        native: Native { declared, collation: row.get(7).map(Into::into), ..Native::default() },
        not_null: row.flag(4),
        ..Column::default()
    }
}

/// The members of an enum or a set, quoted anew.
fn members(declared: &str) -> Vec<String> {
    let (mut rest, mut members) = (declared.split_once('(').unwrap_or_default().1, Vec::new());
    while let Some((member, after)) = string(rest, true) {
        members.push(Flavor::Mysql.string(&member));
        rest = after.strip_prefix(',').unwrap_or_default();
    }
    members
}
