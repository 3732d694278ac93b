//! Matching fields to columns, and giving each use of a field a type and a slot.

use super::matching::{column_named, matching, resembling};
use super::mismatch::{no_field, stray_field};
use super::namesakes::{Called, namesakes};
use super::targets::Targets;
use crate::Type;
use crate::rules::{Formula, Slot};
use longshore_format::Kind;
use longshore_job::NewColumns;
use longshore_job::{Cast, Expression, Piece, Plan, Rule};
use longshore_model::fault::Result;
use longshore_model::name::quote;

pub(super) struct Binder<'a> {
    pub plan: &'a Plan,
    pub targets: &'a Targets,
    pub fields: &'a [String],
    /// What the job calls them.
    names: Vec<String>,
    /// Per target and column: the field of that name, unless it is to be ignored.
    pub namesakes: Vec<Vec<Option<usize>>>,
    /// Each (target, column, field) where some rule puts the field into the column as it is.
    mappings: Vec<(usize, usize, usize)>,
    pub slots: Vec<Slot>,
    pub strays: Vec<usize>,
}

impl<'a> Binder<'a> {
    pub fn new(plan: &'a Plan, targets: &'a Targets, fields: &'a [String]) -> Result<Self> {
        let called = Called::new(&plan.format, &targets.tables, fields);
        let namesakes = targets
            .tables
            .iter()
            .map(|table| namesakes(plan, targets.dialect, table, fields, &called));
        let namesakes = namesakes.collect::<Result<_>>()?;
        let (Called { names, ignored }, mappings, slots) = (called, Vec::new(), Vec::new());
        let mut binder =
            Self { plan, targets, fields, names, namesakes, mappings, slots, strays: Vec::new() };
        let mut used = vec![false; fields.len()];
        binder.namesakes.iter().flatten().flatten().for_each(|field| used[*field] = true);
        let mentioned = plan.rules.iter().flat_map(Rule::expressions).flat_map(Expression::fields);
        mentioned.filter_map(|name| binder.field(name)).for_each(|field| used[field] = true);
        binder.strays =
            (0..fields.len()).filter(|field| !used[*field] && !ignored[*field]).collect();
        // A source of which nothing fits is the wrong one, not one with new columns.
        let refuses = plan.new_columns() == NewColumns::Refuse || !used.contains(&true);
        if let Some(&stray) = binder.strays.first().filter(|_| refuses) {
            return Err(stray_field(
                &plan.format,
                &targets.tables,
                fields,
                stray,
                &binder.names[stray],
                used.contains(&true),
            ));
        }
        if !used.contains(&true) {
            return Err(plan.text.mistake("format.ignore_fields", "no field is left to load"));
        }
        if let Some(name) = plan.format.types.keys().find(|name| binder.field(name).is_none()) {
            return Err(no_field(plan, fields, &format!("format.types.{name}"), name));
        }
        // What the job has taken from its table may be for fields that this source lacks.
        let assumed = &plan.format.assumed;
        let mut own =
            plan.format.field.keys().filter(|it| !assumed.field_date_formats.contains_key(*it));
        if let Some(name) = own.find(|name| binder.spelled(name).is_none()) {
            return Err(no_field(plan, fields, &format!("format.field.{name}"), name));
        }
        let mut renames = plan.format.rename.iter().filter(|it| !assumed.rename.contains_key(it.0));
        if let Some((old, _)) = renames.find(|(_, new)| binder.field(new).is_none()) {
            return Err(no_field(plan, fields, "format.rename", old));
        }
        if !plan.format.by_name {
            return Ok(binder);
        }
        binder.mappings = binder.find_mappings();
        // Slots are made in the source's order first, so that editing a rule seldom moves them.
        for field in (0..fields.len()).filter(|field| used[*field]) {
            binder.slot(field, binder.field_type(0, field));
        }
        Ok(binder)
    }

    fn find_mappings(&self) -> Vec<(usize, usize, usize)> {
        let mut mappings = Vec::new();
        for (rule, &target) in self.plan.rules.iter().zip(&self.targets.of_rule) {
            let table = &self.targets.tables[target];
            let mut namesakes = self.namesakes[target].clone();
            for (name, _) in &rule.values {
                column_named(table, name).into_iter().for_each(|column| namesakes[column] = None);
            }
            mappings
                .extend(namesakes.iter().enumerate().filter_map(|(c, f)| Some((target, c, (*f)?))));
            mappings.extend(rule.values.iter().chain(rule.set.iter().flatten()).filter_map(
                |(name, value)| {
                    Some((target, column_named(table, name)?, self.field(value.bare_field()?)?))
                },
            ));
        }
        mappings
    }

    /// A field's type inside one target's expressions: that of a column it is mapped to, else the
    /// one in `format.types`, else that of the column with its name, else text.
    fn field_type(&self, target: usize, field: usize) -> Type {
        let (tables, dialect) = (&self.targets.tables, self.targets.dialect);
        let mapped = self.mappings.iter().filter(|(_, _, mapped)| *mapped == field);
        let mapped = mapped.min_by_key(|(other, ..)| *other != target);
        let declared = || {
            let (_, ty) =
                self.plan.format.types.iter().find(|(n, _)| self.field(n) == Some(field))?;
            Some(dialect.type_of(Kind::declared(ty)?))
        };
        let namesake = || {
            [target].into_iter().chain(0..tables.len()).find_map(|target| {
                let column = self.namesakes[target].iter().position(|f| *f == Some(field))?;
                Some(tables[target].columns[column].ty.clone())
            })
        };
        (mapped.map(|(target, column, _)| tables[*target].columns[*column].ty.clone()))
            .or_else(declared)
            .or_else(namesake)
            .unwrap_or_else(|| dialect.type_of(Kind::Text { max_chars: None }))
    }

    pub fn slot(&mut self, field: usize, ty: Type) -> usize {
        self.slots.iter().position(|slot| slot.field == field && slot.ty == ty).unwrap_or_else(
            || {
                let name = format!(
                    "{}:{}",
                    self.slots.len() + 1,
                    self.fields[field].trim().replace('\0', "")
                );
                let column = quote(self.targets.dialect.cut_name(&name, 0));
                self.slots.push(Slot { field, ty, column });
                self.slots.len() - 1
            },
        )
    }

    pub fn field(&self, name: &str) -> Option<usize> {
        self.spelled(name).or_else(|| resembling(name, &self.names))
    }

    /// The field with this name, after `format.rename` or else before.
    fn spelled(&self, name: &str) -> Option<usize> {
        [&self.names[..], self.fields]
            .iter()
            .find_map(|it| matching(name, it.iter().map(String::as_str)))
    }

    /// A formula that is one bare field takes the type `into`.
    pub fn formula(
        &mut self,
        key: &str,
        target: usize,
        of: &Expression,
        into: Option<&Type>,
    ) -> Result<Formula> {
        if !self.plan.format.by_name {
            return self.explicit_formula(key, target, of, into);
        }
        let into = into.filter(|_| of.bare_field().is_some());
        let pieces = of.pieces.iter().map(|piece| match piece {
            Piece::Sql(sql) => Ok(Piece::Sql(sql.clone())),
            Piece::Origin(origin) => Ok(Piece::Origin(*origin)),
            Piece::Field(name) => {
                let field =
                    self.field(name).ok_or_else(|| no_field(self.plan, self.fields, key, name))?;
                let ty = into.cloned().unwrap_or_else(|| self.field_type(target, field));
                Ok(Piece::Field(self.slot(field, ty)))
            }
        });
        pieces.collect::<Result<_>>().map(Formula)
    }

    /// Without `format.by_name`, each use of a field has the type that it is cast to. One that is all
    /// of a value, trimmed or not, takes its column's type instead, unless that is text.
    fn explicit_formula(
        &mut self,
        key: &str,
        target: usize,
        of: &Expression,
        into: Option<&Type>,
    ) -> Result<Formula> {
        let is_text = |ty: &Type| matches!(ty.kind, Kind::Text { .. });
        let pieces = match of.trimmed_field().filter(|_| into.is_some_and(|it| !is_text(it))) {
            Some(name) => vec![(Piece::Field(name.to_owned()), None)],
            None => of.typed_pieces(),
        };
        let (whole, mut formula) = (into.filter(|_| pieces.len() == 1), Vec::new());
        for (piece, cast) in pieces {
            let name = match piece {
                Piece::Sql(sql) => {
                    formula.push(Piece::Sql(sql));
                    continue;
                }
                Piece::Origin(origin) => {
                    formula.push(Piece::Origin(origin));
                    continue;
                }
                Piece::Field(name) => name,
            };
            let field =
                self.field(&name).ok_or_else(|| no_field(self.plan, self.fields, key, &name))?;
            let whole =
                whole.filter(|it| !matches!(&cast, Some(Cast::To(to)) if is_finer(&it.kind, to)));
            let own = match (cast, into) {
                (Some(Cast::To(kind)), _) => self.targets.dialect.type_of(kind),
                (Some(Cast::Column), Some(column)) if !is_text(column) => column.clone(),
                _ => self.field_type(target, field),
            };
            match whole.filter(|column| !is_text(column) || is_text(&own)) {
                Some(column) => formula.push(Piece::Field(self.slot(field, column.clone()))),
                // With more than the one piece, the formula is cast to its column's type.
                None => {
                    formula.extend([Piece::Field(self.slot(field, own)), Piece::Sql(String::new())])
                }
            }
        }
        Ok(Formula(formula))
    }
}

/// Whether a column would keep a fraction, or a time of day, that a cast has no room for.
fn is_finer(column: &Kind, cast: &Kind) -> bool {
    let decimals = |kind: &Kind| match kind {
        Kind::Integer { .. } | Kind::Date => Some(0),
        Kind::Decimal { digits: Some((_, scale)) } => Some(*scale),
        Kind::Decimal { .. } | Kind::Float32 | Kind::Float64 => Some(i32::MAX),
        Kind::Timestamp | Kind::TimestampTz => Some(i32::MAX),
        _ => None,
    };
    decimals(column).zip(decimals(cast)).is_some_and(|(column, cast)| column > cast)
}
