//! Finding a table, and reading its definition.

use super::connection::Mssql;
use super::definition;
use super::dialect::DIALECT;
use super::dialect::collatable;
use super::features::UNMASKS;
use super::types::Described;
use super::types::Fit;
use super::views;
use super::wire::Named;
use crate::*;
use longshore_format::Kind;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{SqlName, quote};

/// What the names of Longshore's triggers start with.
pub const GUARD: &str = "longshore_guard_";

const INDEXES: &str = "
    SELECT i.index_id, k.column_id, i.is_primary_key, i.is_unique, i.has_filter, i.ignore_dup_key
    FROM sys.indexes AS i
    JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
    WHERE i.object_id = OBJECT_ID($1) AND k.object_id = OBJECT_ID($1) AND i.is_disabled = 0
        AND i.is_hypothetical = 0 AND k.key_ordinal > 0
    ORDER BY i.index_id, k.key_ordinal";

const CHECKS: &str = "
    SELECT definition FROM sys.check_constraints
    WHERE parent_object_id = OBJECT_ID($1) AND is_disabled = 0";

const FOREIGN_KEYS: &str = "
    SELECT f.object_id, k.parent_column_id, OBJECT_SCHEMA_NAME(f.referenced_object_id),
        OBJECT_NAME(f.referenced_object_id), COL_NAME(f.referenced_object_id, k.referenced_column_id),
        HAS_PERMS_BY_NAME(QUOTENAME(OBJECT_SCHEMA_NAME(f.referenced_object_id)) + '.'
            + QUOTENAME(OBJECT_NAME(f.referenced_object_id)), 'OBJECT', 'SELECT')
    FROM sys.foreign_keys AS f JOIN sys.foreign_key_columns AS k ON k.constraint_object_id = f.object_id
    WHERE f.parent_object_id = OBJECT_ID($1) AND f.is_disabled = 0
    ORDER BY f.object_id, k.constraint_column_id";

const REFERRERS: &str = "
    SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id),
        delete_referential_action, update_referential_action
    FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID($1) AND is_disabled = 0";

const TRIGGERS: &str = "
    SELECT name, OBJECT_DEFINITION(t.object_id),
        (SELECT count(*) FROM sys.trigger_events AS e WHERE e.object_id = t.object_id AND e.type_desc = 'UPDATE')
    FROM sys.triggers AS t WHERE parent_id = OBJECT_ID($1) AND is_disabled = 0";

const DEFAULTS: &str = "
    SELECT definition, parent_column_id FROM sys.default_constraints
    WHERE parent_object_id = OBJECT_ID($1)";

/// Babelfish lacks this view and the next.
const POLICIES: &str = "
    IF OBJECT_ID('sys.security_predicates') IS NOT NULL
    SELECT 1 FROM sys.security_predicates WHERE target_object_id = OBJECT_ID($1)";

/// Such a view's unique index constrains the table. The newer views of dependencies are closed to
/// most logins.
const INDEXED_VIEWS: &str = "
    IF OBJECT_ID('sys.sql_dependencies') IS NOT NULL
    SELECT 1 FROM sys.sql_dependencies WHERE referenced_major_id = OBJECT_ID($1) AND class = 1
        AND OBJECTPROPERTY(object_id, 'IsView') = 1 AND OBJECTPROPERTY(object_id, 'IsIndexed') = 1";

fn columns_query() -> String {
    format!(
        "SELECT *, coalesce(TYPE_NAME(system_type_id), TYPE_NAME(user_type_id)) AS type_name,
            CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int) AS code_page,
            CASE WHEN encryption_type > 0 THEN 1 WHEN USER_NAME() = 'dbo' THEN 0
                WHEN is_masked = 1 AND {UNMASKS} = 0 THEN 1
                WHEN HAS_PERMS_BY_NAME($1, 'OBJECT', 'UPDATE', name, 'COLUMN') = 0 THEN 1
                END AS is_closed
        FROM sys.columns WHERE object_id = OBJECT_ID($1) ORDER BY column_id"
    )
}

struct Index {
    columns: Vec<usize>,
    primary: bool,
    unique: bool,
    /// It leaves some rows out, or has a graph's column.
    partial: bool,
    /// An insert of a duplicate leaves the row out, with no error.
    ignores_duplicates: bool,
}

impl Catalog for Mssql {
    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        if DIALECT.stored_name(&name.name).starts_with('#') {
            return Err(Fault::job(format!(
                "{name} would be a temporary table, which ends with its session"
            )));
        }
        let parts = name.schema.iter().chain([&name.name]);
        let spelling = joined(parts.map(|part| quote(&DIALECT.stored_name(part))), ".");
        let sql = "DECLARE @id int = coalesce(OBJECT_ID($1, 'U'), OBJECT_ID($1, 'V')); \
            SELECT OBJECT_SCHEMA_NAME(@id), OBJECT_NAME(@id) WHERE @id IS NOT NULL";
        let found = self.query(sql, &[Datum::Text(spelling)])?.pop();
        Ok(found.map(|row| TableName { schema: row[0].string(), name: row[1].string() }))
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok(self.value("SELECT SCHEMA_NAME()", &[])?.string())
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        let table = "QUOTENAME(name) + '.' + QUOTENAME($1)";
        let sql = format!(
            "SELECT name FROM sys.schemas WHERE CASE \
             WHEN coalesce(OBJECT_ID({table}, 'U'), OBJECT_ID({table}, 'V')) IS NOT NULL \
             THEN HAS_PERMS_BY_NAME({table}, 'OBJECT', 'SELECT') END = 1 ORDER BY name"
        );
        let schemas = self.query(&sql, &[name.into()])?;
        Ok(schemas
            .iter()
            .map(|row| TableName { schema: row[0].string(), name: name.into() })
            .collect())
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        let own = describe(self, name)?;
        let sql = "SELECT OBJECTPROPERTY(OBJECT_ID($1), 'IsView')";
        let is_view = is(&self.value(sql, &[Datum::Text(name.sql())])?);
        if is_view { views::complete(self, own) } else { Ok(own) }
    }

    fn may_read_tables(&mut self, expressions: &str) -> Result<bool> {
        Ok(definition::calls_function(expressions) || definition::draws(expressions))
    }
}

fn describe(db: &mut Mssql, name: &TableName) -> Result<Table> {
    let described = db.wire.named(&columns_query(), &[Datum::Text(name.sql())])?;
    let (ids, columns): (Vec<_>, Vec<_>) =
        described.iter().filter_map(|row| Some((row.number("column_id"), column(row)?))).unzip();
    let mut rows = |sql| db.query(sql, &[Datum::Text(name.sql())]);
    let places = |rows: &[Vec<Datum>]| -> Vec<usize> {
        rows.iter().filter_map(|row| ids.iter().position(|id| *id == row[1].number())).collect()
    };
    let (indexes, keys) = (rows(INDEXES)?, rows(FOREIGN_KEYS)?);
    let indexes: Vec<_> = (indexes.chunk_by(|a, b| a[0] == b[0]))
        .map(|rows| {
            let [primary, unique, filtered, ignores_duplicates] =
                [2, 3, 4, 5].map(|i| is(&rows[0][i]));
            let columns = places(rows);
            let partial = filtered || columns.len() < rows.len();
            Index { columns, primary, unique, partial, ignores_duplicates }
        })
        .collect();
    let foreign_keys = keys.chunk_by(|a, b| a[0] == b[0]).map(|rows| ForeignKey {
        columns: places(rows),
        parent: table_name(&rows[0][2..]),
        parent_columns: rows.iter().filter(|row| is(&row[5])).map(|row| row[4].string()).collect(),
    });
    let referrers = rows(REFERRERS)?.into_iter().map(|row| Referrer {
        table: table_name(&row),
        follows_deletes: is(&row[2]),
        follows_updates: is(&row[3]),
    });
    let unique = || indexes.iter().filter(|index| index.unique);
    let mut triggers = rows(TRIGGERS)?;
    triggers.retain(|row| !row[0].string().starts_with(GUARD));
    let (checks, defaults) = (rows(CHECKS)?, rows(DEFAULTS)?);
    // A definition that this login may not read is NULL.
    let may_read_tables = |row: &Vec<Datum>| row[0].text().is_none_or(definition::calls_function);
    let reactive = !triggers.is_empty()
        || unique().any(|index| index.ignores_duplicates)
        || checks.iter().chain(&defaults).any(may_read_tables)
        || !rows(POLICIES)?.is_empty();
    let place = |id: u64| ids.iter().position(|it| *it == id);
    let sequences = defaults.iter().filter_map(|row| {
        let column = place(row[1].number()).filter(|it| columns[*it].is_exact_number())?;
        Some(Sequence { column, id: definition::sequence(row[0].text()?)? })
    });
    let mut sequences: Vec<_> = sequences.collect();
    // The server lists them in any order, and two descriptions of one table must be equal.
    sequences.sort_by_key(|sequence| sequence.column);
    let defaults = defaults.iter().filter_map(|row| {
        let place = place(row[1].number())?;
        Some((place, default(row[0].text()?, &columns[place].ty)?))
    });
    let has_indexed_views = !rows(INDEXED_VIEWS)?.is_empty();
    let closed = described.iter().filter(|row| row.is("is_closed"));
    Ok(Table {
        name: name.clone(),
        primary_key: unique()
            .find(|it| it.primary)
            .map(|it| it.columns.clone())
            .unwrap_or_default(),
        uniques: unique().filter(|it| !it.partial).map(|it| it.columns.clone()).collect(),
        indexed: indexes.iter().filter_map(|index| index.columns.first().copied()).collect(),
        checks: checks.iter().filter_map(|row| row[0].shown()).collect(),
        foreign_keys: foreign_keys.collect(),
        referrers: referrers.collect(),
        defaults: defaults.collect(),
        closed: closed.filter_map(|row| place(row.number("column_id"))).collect(),
        watched: watched(&triggers, &columns),
        sequences,
        reactive,
        opaque: unique().any(|index| index.partial) || has_indexed_views,
        collisions: (!has_indexed_views).then(|| unique().map(|it| it.columns.clone()).collect()),
        columns,
        ..Table::default()
    })
}

/// A default as an expression. Text gets its column's collation, and so is converted to its code page.
pub fn default(sql: &str, ty: &Type) -> Option<String> {
    definition::is_expression(sql).then(|| match (&ty.kind, Fit::of(ty)) {
        (Kind::Text { .. }, Fit::Text { collation, .. }) => {
            format!("CAST({} AS nvarchar(max)) COLLATE {collation}", collatable(sql))
        }
        _ => sql.to_owned(),
    })
}

fn watched(triggers: &[Vec<Datum>], columns: &[Column]) -> Vec<usize> {
    let on_update = triggers.iter().filter(|row| is(&row[2]));
    let asked: Option<Vec<_>> =
        on_update.map(|row| definition::asked_about(row[1].text()?)).collect();
    let asked = asked.map(|names| names.concat());
    let is_asked = |place: &usize| {
        asked.as_ref().is_none_or(|names| names.contains(&columns[*place].name.to_lowercase()))
    };
    (0..columns.len()).filter(is_asked).collect()
}

/// `None` for the columns that make a table part of a graph. Most cannot even be read.
pub fn column(row: &Named) -> Option<Column> {
    let described = Described {
        name: row.text("type_name"),
        length: Some(row.number("max_length") as u32).filter(|bytes| *bytes > 0),
        precision: row.number("precision") as u32,
        scale: row.number("scale") as u8,
        collation: row.text("collation_name"),
        code_page: row.number("code_page") as u32,
    };
    let computed = ["is_computed", "generated_always_type", "is_column_set"];
    let filled = match described.name.as_str() {
        _ if row.is("graph_type") => return None,
        _ if computed.iter().any(|flag| row.is(flag)) => Filled::Generated,
        "timestamp" | "rowversion" => Filled::Generated,
        _ if row.is("is_identity") => Filled::Sequence,
        _ if row.is("default_object_id") => Filled::Default,
        _ => Filled::Null,
    };
    let (declared, ty) = (described.declared(), described.client_type());
    Some(Column { name: row.text("name"), declared, ty, not_null: !row.is("is_nullable"), filled })
}

fn is(flag: &Datum) -> bool {
    flag.number() > 0
}

fn table_name(row: &[Datum]) -> TableName {
    TableName { schema: row[0].string(), name: row[1].string() }
}
