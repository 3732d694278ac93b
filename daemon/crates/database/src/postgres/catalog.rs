//! Finding a table, and reading its definition.

use super::connection::Postgres;
use super::dialect::DIALECT;
use super::types::{self, ColumnType};
use super::{sequences, share};
use crate::*;
use longshore_job::{Flavor, calls};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, SqlName, quote};
use serde::Deserialize;

const OWN: &str = include_str!("describe/own.sql");
const TIES: &str = include_str!("describe/ties.sql");

#[derive(Deserialize)]
struct Described {
    temporary: bool,
    columns: Vec<DescribedColumn>,
    indexes: Vec<Index>,
    checks: Vec<String>,
    /// The role may read every column, which the short cuts do.
    is_readable: bool,
    merges: bool,
    has_ties: bool,
}

/// What most tables have none of. Planning its query takes longer than a small load.
#[derive(Default, Deserialize)]
struct Ties {
    /// The table or one of its partitions, if that lies on another server.
    foreign: Option<String>,
    unlogged: bool,
    watched: Vec<usize>,
    foreign_keys: Vec<ForeignKey>,
    referrers: Vec<Referrer>,
    deferred: Deferred,
    reactive: bool,
    has_volatile_default: bool,
    skips: bool,
    has_rules: bool,
    has_policy: bool,
    permitted: Option<Policy>,
    has_kin: bool,
    opaque: bool,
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
                let spelling = literal(&format!("{schema}{table}"));
                let sql = selecting(&format!("pg_class.oid = to_regclass({spelling})"));
                if let Some(found) = self.look_up(&sql)?.first() {
                    return Ok(Some(table_in(found)));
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

    fn tables_marked(&mut self, name: &str, mark: &str) -> Result<Vec<TableName>> {
        share::tables_or_views(self, name, mark)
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
    Ok(db.query(&selecting(filter), params)?.iter().map(|row| table_in(row)).collect())
}

fn selecting(filter: &str) -> String {
    format!(
        "SELECT nspname::text, relname::text FROM pg_class \
         JOIN pg_namespace ON pg_namespace.oid = relnamespace \
         WHERE relkind IN ('r', 'p', 'f') AND {filter}"
    )
}

fn table_in(row: &[Datum]) -> TableName {
    TableName { schema: row[0].string(), name: row[1].string() }
}

fn describe(db: &mut Postgres, name: &TableName) -> Result<Table> {
    let version = db.version;
    let (found, mut ties) = read(db, name)?;
    refuse_unfit(name, &found, &ties)?;
    let whole = |index: &Index| index.columns.iter().copied().collect::<Option<Vec<_>>>();
    let strict = || found.indexes.iter().filter(|index| index.strict);
    let plain = |wanted: fn(&Index) -> bool| -> Vec<_> {
        strict()
            .filter(|index| index.whole && index.plain && wanted(index))
            .filter_map(whole)
            .collect()
    };
    let uniques = plain(|index| !index.null_equal);
    ties.deferred.uniques = plain(|index| index.deferred);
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
        sequences: sequences::find(db, name, &columns, ties.has_kin)?,
        columns,
        primary_key: strict().find(|index| index.primary).and_then(whole).unwrap_or_default(),
        opaque: ties.opaque
            || !found.is_readable
            || ties.has_volatile_default
            || uniques.len() < strict().count(),
        uniques,
        collations,
        null_equal: plain(|index| index.null_equal),
        indexed: found.indexes.iter().filter_map(|index| *index.columns.first()?).collect(),
        defaults: described().filter_map(|(place, it)| Some((place, it.preset.clone()?))).collect(),
        closed: described().filter(|(_, it)| !it.open).map(|(place, _)| place).collect(),
        watched: ties.watched,
        checks: found.checks,
        foreign_keys: ties.foreign_keys,
        referrers: ties.referrers,
        deferred: ties.deferred,
        reactive: ties.reactive || ties.has_rules || ties.has_policy,
        skips: ties.skips || ties.has_rules,
        policy: ties.permitted.filter(|_| ties.has_policy),
        has_rules: ties.has_rules,
        unlogged: ties.unlogged,
        merges: found.merges && found.is_readable,
        ..Table::default()
    })
}

/// Both halves are from one statement, and so of one moment.
fn read(db: &mut Postgres, name: &TableName) -> Result<(Described, Ties)> {
    let given = format!("SELECT {}::text, {}::text", literal(&name.sql()), literal(MARK));
    let own = format!("WITH RECURSIVE given (name, mark) AS ({given}),\n{OWN}");
    let row = db.look_up(&format!("{own} SELECT value::text FROM own"))?.concat();
    let found: Described = row[0].json(name)?;
    if !found.has_ties {
        return Ok((found, Ties::default()));
    }
    let both = format!("{own},\n{TIES} SELECT own.value::text, ties.value::text FROM own, ties");
    let row = db.look_up(&both)?.concat();
    Ok((row[0].json(name)?, row[1].json(name)?))
}

/// A target's rows must commit together with the checkpoint, and last as long.
fn refuse_unfit(name: &TableName, found: &Described, ties: &Ties) -> Result<()> {
    if let Some(foreign) = &ties.foreign {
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
