//! Finding a table, and reading its definition.

use super::connection::Postgres;
use super::dialect::DIALECT;
use super::sequences;
use super::types::{self, ColumnType};
use crate::*;
use longshore_job::{Flavor, calls};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, SqlName, quote};
use serde::Deserialize;

const DESCRIBE: &str = include_str!("describe.sql");

#[derive(Deserialize)]
struct Described {
    /// The table or one of its partitions, if that lies on another server.
    foreign: Option<String>,
    temporary: bool,
    unlogged: bool,
    columns: Vec<DescribedColumn>,
    indexes: Vec<Index>,
    checks: Vec<String>,
    foreign_keys: Vec<ForeignKey>,
    referrers: Vec<Referrer>,
    deferred: Deferred,
    reactive: bool,
    has_volatile_default: bool,
    skips: bool,
    has_rules: bool,
    has_policy: bool,
    permitted: Policy,
    has_kin: bool,
    /// The role may read every column, which the short cuts do.
    is_readable: bool,
    opaque: bool,
    merges: bool,
}

#[derive(Deserialize)]
struct DescribedColumn {
    name: String,
    declared: String,
    not_null: bool,
    filled: Filled,
    preset: Option<String>,
    /// The role may write it, if it may write any.
    open: bool,
    watched: bool,
    #[serde(flatten)]
    ty: ColumnType,
}

#[derive(Deserialize)]
struct Index {
    /// `None` for an expression.
    columns: Vec<Option<usize>>,
    primary: bool,
    /// It refuses rows: it is unique, or an exclusion constraint.
    strict: bool,
    null_equal: bool,
    deferred: bool,
    /// It covers all rows.
    whole: bool,
    collations: Vec<(usize, String)>,
    /// It compares values as `=` does.
    plain: bool,
}

impl Catalog for Postgres {
    /// An unquoted name is taken as it is written if there is such a table, and else as SQL would.
    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        let spellings =
            |id: &Identifier| [id.text.clone(), DIALECT.stored_name(id)].map(|s| quote(&s));
        let schemas = name
            .schema
            .as_ref()
            .map_or(vec![String::new()], |id| spellings(id).map(|s| s + ".").to_vec());
        for schema in schemas {
            for table in spellings(&name.name) {
                let spelling = Datum::Text(format!("{schema}{table}"));
                if let Some(found) =
                    names(self, "pg_class.oid = to_regclass($1)", &[spelling])?.pop()
                {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok(self.value("SELECT current_schema()::text", &[])?.string())
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        let readable = "has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT')";
        names(self, &format!("relname = $1::name AND {readable} ORDER BY 1"), &[name.into()])
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        describe(self, name)
    }

    /// A function that its author has declared IMMUTABLE is taken at its word.
    fn may_read_tables(&mut self, expressions: &str) -> Result<bool> {
        /// Functions of the server's own whose results depend on what was applied before.
        const IN_ORDER: [&str; 6] =
            ["nextval", "currval", "lastval", "setval", "query_to_xml", "table_to_xml"];
        let sql = "SELECT 1 FROM pg_proc JOIN pg_language ON pg_language.oid = prolang
        WHERE provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace
        AND lanname NOT IN ('c', 'internal') AND (
            proname::text IN (SELECT json_array_elements_text($1::json))
            OR pg_proc.oid IN (SELECT oprcode FROM pg_operator WHERE strpos($2, oprname) > 0))";
        let functions = calls(expressions, Flavor::Postgres);
        Ok(functions.iter().any(|name| IN_ORDER.contains(&name.as_str()))
            || !self
                .query(sql, &[serde_json::json!(functions).into(), expressions.into()])?
                .is_empty())
    }
}

/// The tables that pass a `filter` on `pg_class` and `pg_namespace`.
pub fn names(db: &mut Postgres, filter: &str, params: &[Datum]) -> Result<Vec<TableName>> {
    let sql = format!(
        "SELECT nspname::text, relname::text FROM pg_class \
             JOIN pg_namespace ON pg_namespace.oid = relnamespace \
             WHERE relkind IN ('r', 'p', 'f') AND {filter}"
    );
    let rows = db.query(&sql, params)?;
    Ok(rows
        .iter()
        .map(|row| TableName { schema: row[0].string(), name: row[1].string() })
        .collect())
}

fn describe(db: &mut Postgres, name: &TableName) -> Result<Table> {
    let version = db.version;
    let mut found: Described =
        db.value(DESCRIBE, &[name.sql().as_str().into(), MARK.into()])?.json(name)?;
    refuse_unfit(name, &found)?;
    let whole = |index: &Index| index.columns.iter().copied().collect::<Option<Vec<_>>>();
    let strict = || found.indexes.iter().filter(|index| index.strict);
    let plain = |wanted: fn(&Index) -> bool| -> Vec<_> {
        strict()
            .filter(|index| index.whole && index.plain && wanted(index))
            .filter_map(whole)
            .collect()
    };
    let uniques = plain(|index| !index.null_equal);
    found.deferred.uniques = plain(|index| index.deferred);
    let collations = strict().filter(|index| index.whole && !index.plain).filter_map(|index| {
        let columns = whole(index).filter(|own| !uniques.iter().any(|it| same_set(it, own)))?;
        Some(Collated { columns, collations: index.collations.clone() })
    });
    let collations = collations.collect();
    let described = || found.columns.iter().enumerate();
    let columns = found.columns.iter().map(|column| {
        Ok(Column {
            ty: types::client_type(db, &column.ty, version)?,
            name: column.name.clone(),
            declared: column.declared.clone(),
            not_null: column.not_null,
            filled: column.filled,
        })
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;
    Ok(Table {
        name: name.clone(),
        sequences: sequences::find(db, name, &columns, found.has_kin)?,
        columns,
        primary_key: strict().find(|index| index.primary).and_then(whole).unwrap_or_default(),
        opaque: found.opaque
            || !found.is_readable
            || found.has_volatile_default
            || uniques.len() < strict().count(),
        uniques,
        collations,
        null_equal: plain(|index| index.null_equal),
        indexed: found.indexes.iter().filter_map(|index| *index.columns.first()?).collect(),
        defaults: described().filter_map(|(place, it)| Some((place, it.preset.clone()?))).collect(),
        closed: described().filter(|(_, it)| !it.open).map(|(place, _)| place).collect(),
        watched: described().filter(|(_, it)| it.watched).map(|(place, _)| place).collect(),
        checks: found.checks,
        foreign_keys: found.foreign_keys,
        referrers: found.referrers,
        deferred: found.deferred,
        reactive: found.reactive || found.has_rules || found.has_policy,
        skips: found.skips || found.has_rules,
        policy: found.has_policy.then_some(found.permitted),
        has_rules: found.has_rules,
        unlogged: found.unlogged,
        merges: found.merges && found.is_readable,
        ..Table::default()
    })
}

/// A target's rows must commit together with the checkpoint, and last as long.
fn refuse_unfit(name: &TableName, found: &Described) -> Result<()> {
    if let Some(foreign) = &found.foreign {
        let why = format!(
            "the rows of {name} go to the foreign table {foreign}, which commits apart from the \
             checkpoint, so a crash could load them twice"
        );
        return Err(Fault::job(why).advise("Load that table in its own database."));
    }
    if found.temporary {
        let why =
            format!("{} is a temporary table, which a second attempt would not find", name.name);
        return Err(Fault::job(why).advise("Use an ordinary or an UNLOGGED table."));
    }
    Ok(())
}
