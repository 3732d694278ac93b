//! Reading a table's definition from the catalog.

use super::connection::Postgres;
use super::sequences;
use super::types::{self, ColumnType};
use crate::*;
use longshore_model::fault::{Cause, Fault, Result};
use serde::Deserialize;

const OWN: &str = include_str!("describe/own.sql");
const TIES: &str = include_str!("describe/ties.sql");

#[derive(Deserialize)]
struct Described {
    temporary: bool,
    /// The role may read every column, which the short cuts do.
    is_readable: bool,
    /// It is neither partitioned nor foreign.
    is_ordinary: bool,
    is_view: bool,
    has_ties: bool,
    columns: Vec<DescribedColumn>,
    indexes: Vec<Index>,
    checks: Vec<Expression>,
}

#[derive(Deserialize)]
struct DescribedColumn {
    number: i16,
    name: String,
    declared: String,
    not_null: bool,
    is_generated: bool,
    /// The expression for an identity column's next value.
    identity: Option<String>,
    default: Option<Expression>,
    /// The role may write it, if it may write any.
    open: bool,
    has_ties: bool,
    #[serde(flatten)]
    ty: TypeTies,
}

#[derive(Deserialize)]
struct Index {
    /// Those of its key's columns. An expression has 0.
    numbers: Vec<i16>,
    primary: bool,
    /// It refuses rows: it is unique, or an exclusion constraint.
    strict: bool,
    immediate: bool,
    null_equal: bool,
    /// It covers all rows.
    whole: bool,
    has_ties: bool,
    #[serde(skip)]
    ties: IndexTies,
}

#[derive(Deserialize)]
struct Expression {
    sql: String,
    has_ties: bool,
}

/// What most tables have none of. Planning its query takes longer than a small load.
#[derive(Default, Deserialize)]
struct Ties {
    /// The table or one of its partitions, if that lies on another server.
    foreign: Option<String>,
    unlogged: bool,
    columns: Vec<TypeTies>,
    indexes: Vec<IndexTies>,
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

/// A column's type. Only one that is not built in can have a default.
#[derive(Deserialize)]
struct TypeTies {
    #[serde(default)]
    has_default: bool,
    preset: Option<String>,
    #[serde(flatten)]
    base: ColumnType,
}

#[derive(Default, Deserialize)]
struct IndexTies {
    deferred: bool,
    /// The numbers of the columns that an exclusion constraint compares by another operator than `=`.
    overlapping: Vec<i16>,
    collations: Vec<(usize, String)>,
    /// It does not compare values as `=` does.
    compares_otherwise: bool,
}

/// The server is asked by `spelled`, a quoted name or an oid. Also says whether it is a view, of
/// which this gives only the columns and triggers.
pub fn relation(db: &mut Postgres, name: &TableName, spelled: &str) -> Result<(Table, bool)> {
    let version = db.version;
    let (found, mut ties) = read(db, name, spelled)?;
    refuse_unfit(name, &found, &ties)?;
    let place = |number: &i16| found.columns.iter().position(|it| it.number == *number);
    let whole = |index: &Index| index.numbers.iter().map(place).collect::<Option<Vec<_>>>();
    let strict = || found.indexes.iter().filter(|index| index.strict);
    let plain = |wanted: fn(&Index) -> bool| -> Vec<_> {
        strict()
            .filter(|index| index.whole && !index.ties.compares_otherwise && wanted(index))
            .filter_map(whole)
            .collect()
    };
    let uniques = plain(|index| !index.null_equal);
    ties.deferred.uniques = plain(|index| index.ties.deferred);
    let collated = strict().filter(|index| index.whole && index.ties.compares_otherwise);
    let collations = collated.filter_map(|index| {
        let columns = whole(index).filter(|own| !uniques.iter().any(|it| same_set(it, own)))?;
        Some(Collated { columns, collations: index.ties.collations.clone() })
    });
    let collations = collations.collect();
    let collisions = strict().map(|Index { numbers, ties, .. }| {
        let is_equal =
            |number: &&i16| !ties.compares_otherwise && !ties.overlapping.contains(number);
        numbers.iter().filter(is_equal).filter_map(place).collect()
    });
    let hides_more = ties.opaque || !found.is_readable || ties.has_volatile_default;
    let described = || found.columns.iter().enumerate();
    let columns = found.columns.iter().map(|column| {
        Ok(Column {
            ty: types::client_type(db, &column.ty.base, version)?,
            name: column.name.clone(),
            declared: column.declared.clone(),
            not_null: column.not_null,
            filled: column.filled(),
        })
    });
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let table = Table {
        name: name.clone(),
        sequences: sequences::find(db, spelled, &columns, ties.has_kin)?,
        columns,
        primary_key: strict().find(|index| index.primary).and_then(whole).unwrap_or_default(),
        opaque: hides_more || uniques.len() < strict().count(),
        collisions: (!hides_more).then(|| collisions.collect()),
        uniques,
        collations,
        null_equal: plain(|index| index.null_equal),
        indexed: found.indexes.iter().filter_map(|index| place(index.numbers.first()?)).collect(),
        defaults: described()
            .filter_map(|(place, it)| Some((place, it.preset()?.clone())))
            .collect(),
        closed: described().filter(|(_, it)| !it.open).map(|(place, _)| place).collect(),
        watched: ties.watched,
        checks: found.checks.iter().map(|check| check.sql.clone()).collect(),
        foreign_keys: ties.foreign_keys,
        referrers: ties.referrers,
        deferred: ties.deferred,
        reactive: ties.reactive || ties.has_rules || ties.has_policy,
        skips: ties.skips || ties.has_rules,
        policy: ties.permitted.filter(|_| ties.has_policy),
        has_rules: ties.has_rules,
        unlogged: ties.unlogged,
        merges: found.is_ordinary
            && found.is_readable
            && found.indexes.iter().all(|it| it.immediate),
        shards: db.shards_of(name, spelled)?,
        ..Table::default()
    };
    Ok((table, found.is_view))
}

/// Both halves are from one statement, and so of one moment.
fn read(db: &mut Postgres, name: &TableName, spelled: &str) -> Result<(Described, Ties)> {
    let given = format!("SELECT {}::text, {}::text", literal(spelled), literal(MARK));
    let own = if db.version < 150_000 { &OWN.replace("indnullsnotdistinct", "false") } else { OWN };
    let own = format!("WITH RECURSIVE given (name, mark) AS ({given}),\n{own}");
    let mut row = |sql: String| {
        let dropped = || Fault::new(Cause::TargetChanged, format!("{name} has just been dropped"));
        db.look_up(&sql)?.pop().ok_or_else(dropped)
    };
    let found: Described = row(format!("{own} SELECT value::text FROM own"))?[0].json(name)?;
    if !found.has_any_ties() {
        return Ok((found, Ties::default()));
    }
    let both =
        row(format!("{own},\n{TIES} SELECT own.value::text, ties.value::text FROM own, ties"))?;
    let (mut found, mut ties): (Described, Ties) = (both[0].json(name)?, both[1].json(name)?);
    found.columns.iter_mut().zip(ties.columns.drain(..)).for_each(|(it, ty)| it.ty = ty);
    found.indexes.iter_mut().zip(ties.indexes.drain(..)).for_each(|(it, ties)| it.ties = ties);
    Ok((found, ties))
}

impl Described {
    fn has_any_ties(&self) -> bool {
        let defaults = self.columns.iter().flat_map(|column| &column.default);
        self.has_ties
            || self.columns.iter().any(|column| column.has_ties)
            || self.indexes.iter().any(|index| index.has_ties)
            || defaults.chain(&self.checks).any(|expression| expression.has_ties)
    }
}

impl DescribedColumn {
    fn filled(&self) -> Filled {
        let draws = self.default.as_ref().is_some_and(|it| it.sql.starts_with("nextval("));
        match () {
            () if self.is_generated => Filled::Generated,
            () if self.identity.is_some() || draws => Filled::Sequence,
            () if self.default.is_some() || self.ty.has_default => Filled::Default,
            () => Filled::Null,
        }
    }

    /// What an insert gives the column if it leaves it out.
    fn preset(&self) -> Option<&String> {
        let own = self.identity.as_ref().or(self.default.as_ref().map(|it| &it.sql));
        own.or(self.ty.preset.as_ref()).filter(|_| !self.is_generated)
    }
}

/// A target's rows must commit together with the checkpoint, and last as long.
fn refuse_unfit(name: &TableName, found: &Described, ties: &Ties) -> Result<()> {
    refuse_foreign(name, ties.foreign.as_deref())?;
    if found.temporary {
        let kind = if found.is_view { "view" } else { "table" };
        let why =
            format!("{} is a temporary {kind}, which a second attempt would not find", name.name);
        return Err(Fault::job(why).advise("Use an ordinary or an UNLOGGED table."));
    }
    Ok(())
}

pub fn refuse_foreign(name: &TableName, foreign: Option<&str>) -> Result<()> {
    let Some(foreign) = foreign else { return Ok(()) };
    let why = format!(
        "the rows of {name} go to the foreign table {foreign}, which commits apart from the \
         checkpoint, so a crash could load them twice"
    );
    Err(Fault::job(why).advise("Load that table in its own database."))
}
