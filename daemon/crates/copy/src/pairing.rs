//! One of the source's tables, bound to its table in the target as a load's fields are.

use crate::design::{Target, column_name};
use crate::passage::Passage;
use crate::schema;
use longshore_database::apply::{Layout, Targets, column_named};
use longshore_database::{Column, Database, Filled, Table, TableName};
use longshore_format::Kind;
use longshore_job::{CopyMode, CopyStep, Expression, Flavor, Mode, ZeroDates};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::quote;
use longshore_model::text::digest;

const HEIRS: &str = "SELECT 1 FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE oid = $1::regclass AND relkind = 'r'";

pub struct Pairing {
    pub source: schema::Table,
    pub layout: Layout,
    /// For each slot, the place of its column in the source, and that in the target.
    pub places: Vec<(usize, usize)>,
    /// The slots that tell one row from another. None if nothing does.
    pub key: Vec<usize>,
    /// Where the rows are staged, if the table was there before the copy.
    pub work: Option<TableName>,
    pub passage: Passage,
    /// Other tables of the target inherit from this one.
    pub has_heirs: bool,
    pub zero_dates: ZeroDates,
}

impl Pairing {
    /// `mode` is `None` for a table that is only filled or compared.
    pub fn new(
        db: &mut dyn Database,
        (copy, target): (&CopyStep, &Target),
        source: &schema::Table,
        name: &TableName,
        mode: Option<CopyMode>,
    ) -> Result<Self> {
        let mut plan = copy.plan_for(&name.schema, &name.name);
        let targets = Targets::describe(db, &plan)?;
        let table = &targets.tables[0];
        let has_heirs = target.flavor == Flavor::Postgres
            && !db.query(HEIRS, &[name.sql().as_str().into()])?.is_empty();
        if has_heirs && mode.is_some_and(|mode| mode != CopyMode::Insert) {
            return Err(Fault::job(format!(
                "other tables inherit from {name}, and this mode would take their rows for its own"
            ))
            .advise("Leave it out with --exclude."));
        }
        let mut pairs = Vec::new();
        for (place, column) in source.columns.iter().enumerate() {
            let mapped = column_name(&column.name, target);
            let Some(found) = column_named(table, &column.name).or(column_named(table, &mapped))
            else {
                return Err(Fault::job(format!("{name} has no column {mapped}, which the source's has"))
                    .advise("Add the column, drop the table so that it is made anew, or leave it out with --exclude."));
            };
            pairs.extend(
                (table.columns[found].filled != Filled::Generated).then_some((place, found)),
            );
        }
        let partner = |at: usize| pairs.iter().find(|pair| pair.0 == at).map(|pair| pair.1);
        let is_given = |key: &Vec<usize>| {
            !key.is_empty() && key.iter().all(|at| pairs.iter().any(|it| it.1 == *at))
        };
        let own_key = source.key().into_iter().map(partner).collect::<Option<Vec<_>>>();
        let key = own_key
            .into_iter()
            .chain([table.primary_key.clone()])
            .find(is_given)
            .unwrap_or_default();
        let named = |at: &usize| table.columns[*at].name.clone();
        match mode {
            Some(CopyMode::Upsert) if key.is_empty() => {
                return Err(Fault::job(format!(
                    "{name} has no key by which upsert could find its rows"
                ))
                .advise(
                    "Use --mode sync, which replaces such a table, or leave it out with --exclude.",
                ));
            }
            // An upsert is a sync that deletes nothing.
            Some(CopyMode::Upsert | CopyMode::Sync) if !key.is_empty() => {
                (plan.rules[0].mode, plan.rules[0].key) =
                    (Mode::Sync, Some(key.iter().map(named).collect()));
                // A key that the target takes for the same may be spelled otherwise now.
                let is_loose = |at: &usize| {
                    let ty = &table.columns[*at].ty;
                    matches!(ty.kind, Kind::Text { .. })
                        && (target.flavor != Flavor::Postgres || ty.checked_as.is_some())
                };
                let set =
                    pairs.iter().map(|(_, at)| at).filter(|at| !key.contains(at) || is_loose(at));
                let field = |at| {
                    Expression::parse(&format!(":{}", quote(&named(at))), target.flavor)
                        .map(|it| (named(at), it))
                };
                plan.rules[0].set = key
                    .iter()
                    .any(is_loose)
                    .then(|| set.map(field).collect())
                    .transpose()
                    .map_err(Fault::job)?;
            }
            _ => {}
        }
        let fields = pairs.iter().map(|(_, at)| named(at)).collect();
        let layout = targets.bind(&plan, fields, None).map_err(|fault| fault.within(name))?;
        if mode.is_some() {
            layout.prepare(db, &plan).map_err(|fault| fault.within(name))?;
        }
        let places: Vec<_> = layout.slots.iter().map(|slot| pairs[slot.field]).collect();
        let columns = places
            .iter()
            .map(|(own, other)| (&source.columns[*own], &layout.targets[0].columns[*other]));
        let passage = Passage::choose(db, target, source, columns.collect(), mode.is_some())?;
        Ok(Self {
            key: key.iter().filter_map(|at| places.iter().position(|it| it.1 == *at)).collect(),
            source: source.clone(),
            layout,
            places,
            work: None,
            passage,
            has_heirs,
            zero_dates: copy.zero_dates,
        })
    }

    pub fn table(&self) -> &Table {
        &self.layout.targets[0]
    }

    /// Changes with the target's columns. Open runs have stored it.
    pub fn basis(&self) -> String {
        let columns = self.table().columns.iter().map(|it| (&it.name, &it.declared, it.not_null));
        digest(&serde_json::json!(Vec::from_iter(columns)).to_string())
    }

    pub fn is_new(&self) -> bool {
        self.work.is_none()
    }

    /// The target's column that a slot fills.
    pub fn column(&self, slot: usize) -> &Column {
        &self.table().columns[self.places[slot].1]
    }

    /// The target's columns for some of the source's. `None` if one is not copied.
    pub fn columns_for(&self, places: &[usize]) -> Option<Vec<&Column>> {
        let slot = |at: &usize| self.places.iter().position(|pair| pair.0 == *at);
        places.iter().map(|at| slot(at).map(|slot| self.column(slot))).collect()
    }

    pub fn source_places(&self) -> Vec<usize> {
        self.places.iter().map(|(place, _)| *place).collect()
    }

    /// The slots by which a message names a row.
    pub fn shown_slots(&self) -> Vec<usize> {
        const MOST: usize = 8;
        if self.key.is_empty() {
            (0..self.places.len().min(MOST)).collect()
        } else {
            self.key.clone()
        }
    }
}
