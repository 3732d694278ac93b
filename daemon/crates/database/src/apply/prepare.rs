//! Finding the mistakes in a job's rules before any record is read.

use crate::rules::{BoundRule, Fields, Layout, Sql};
use crate::{Database, Type};
use longshore_format::Kind;
use longshore_job::{Mode, Piece, Plan};
use longshore_model::fault::{Cause, Fault, Result};

/// Each combination of this many watched columns can have an UPDATE of its own.
const MOST_WATCHED: usize = 6;

impl Layout {
    /// The key and column of an assignment that would put two texts, joined, where a sum is meant.
    fn adds_texts(&self, rule: &BoundRule) -> Option<(&'static str, usize)> {
        let is_text = |ty: &Type| matches!(ty.kind, Kind::Text { .. });
        let joins = |pieces: &[Piece<usize>]| {
            matches!(pieces, [Piece::Field(a), Piece::Sql(sign), Piece::Field(b)]
                if sign.trim() == "+" && is_text(&self.slots[*a].ty) && is_text(&self.slots[*b].ty))
        };
        let is_number = |ty: &Type| {
            matches!(
                ty.kind,
                Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float32 | Kind::Float64
            )
        };
        let all = rule
            .values
            .iter()
            .map(|it| ("values", it))
            .chain(rule.set.iter().map(|it| ("set", it)));
        let mut numbers =
            all.filter(|(_, it)| is_number(&self.targets[rule.target].columns[it.column].ty));
        let found = numbers.find(|(_, it)| {
            self.dialect.capabilities().plus_joins_text && it.value.0.windows(3).any(joins)
        });
        found.map(|(key, it)| (key, it.column))
    }

    /// Has the database plan every statement, so that a mistake shows before any record is read.
    pub fn prepare(&self, db: &mut dyn Database, plan: &Plan) -> Result<()> {
        super::views::admit(self, plan)?;
        db.admit(self, plan)?;
        let sql = Sql::new(self, Fields::Unknown);
        for (index, rule) in self.rules.iter().enumerate() {
            let (table, name) = (sql.table(rule), sql.table(rule).name.sql());
            if let Some((key, column)) = self.adds_texts(rule) {
                let why = "+ would join two fields as text; give them types in format.types";
                return Err(plan
                    .text
                    .mistake(&format!("apply.{index}.{key}.{}", table.columns[column].name), why));
            }
            if let Err(it) = self.readers_first(table, &rule.set) {
                let why = "these assignments read each other's columns, and this database would \
                           give one of them the new value";
                let key = format!("apply.{index}.set.{}", table.columns[it.column].name);
                return Err(plan.text.mistake(&key, why));
            }
            if self.watched(rule).len() > MOST_WATCHED {
                let why = format!(
                    "{} has UPDATE OF triggers on more than {MOST_WATCHED} columns that a record may \
                     lack; give those columns expressions in `set`",
                    table.name
                );
                return Err(plan.text.mistake(&format!("apply.{index}"), why));
            }
            // The expressions go first, each alone, so that the error points at the right one.
            let mut statements = Vec::new();
            statements.extend(
                rule.when
                    .iter()
                    .map(|w| ("when".into(), format!("SELECT 1 WHERE {}", sql.formula(w)))),
            );
            let from = format!(" FROM {name}");
            for (key, assignments, from) in
                [("values", &rule.key, ""), ("values", &rule.values, ""), ("set", &rule.set, &from)]
            {
                statements.extend(assignments.iter().filter(|a| a.value.bare().is_none()).map(
                    |a| {
                        (
                            format!("{key}.{}", table.columns[a.column].name),
                            format!("SELECT {}{from}", sql.value(table, a)),
                        )
                    },
                ));
            }
            let lookup = (!rule.key.is_empty()).then(|| format!("SELECT 1 {}", sql.lookup(rule)));
            let emptying =
                (rule.mode == Mode::Replace || rule.syncs).then(|| format!("DELETE FROM {name}"));
            let scoped = rule.scope.iter().map(|scope| format!("SELECT 1{from} WHERE {scope}"));
            statements.extend(scoped.map(|statement| ("scope".into(), statement)));
            let closing = rule.periods.as_ref().and_then(|it| sql.change(rule, &it.closing));
            let whole = [lookup, sql.change_one(rule), closing, sql.insert_one(rule), emptying];
            statements
                .extend(whole.into_iter().flatten().map(|statement| ("table".into(), statement)));
            for (key, statement) in statements {
                db.validate(&statement).map_err(|fault: Fault| match fault.cause {
                    Cause::Row | Cause::Database => {
                        plan.text.mistake(&format!("apply.{index}.{key}"), fault.message)
                    }
                    _ => fault,
                })?;
            }
        }
        Ok(())
    }
}
