//! Looking at the values of the columns whose declared types do not settle what they become.
//!
//! Such a column has a ladder of types, each of which holds all that those before it do. It gets the
//! first that holds its values. A value that none holds will be a reject.

use super::target::Target;
use crate::schema::{Column, Table, Ty};
use crate::source::Reader;
use crate::values::{Values, is_zero_date};
use longshore_database::{Rows, Type};
use longshore_job::{Flavor, ZeroDates};
use longshore_model::fault::Result;
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;

/// So many rows show whether a SQLite table keeps its times as numbers.
const SAMPLED: u32 = 100;

/// The table, with the types that its values ask for.
pub fn survey(reader: &mut dyn Reader, table: &Table, target: &Target) -> Result<Table> {
    let mut table = table.clone();
    if target.from == Some(Flavor::Sqlite) && !target.is_alike() {
        find_counted_times(reader, &mut table)?;
    }
    let is_linked = |place| table.links.iter().any(|link| link.columns.contains(&place));
    let columns = table.columns.iter().enumerate();
    let mut doubts: Vec<_> = columns
        .filter_map(|(at, column)| Doubt::of(at, column, (is_linked(at), table.is_loose), target))
        .collect();
    if doubts.is_empty() {
        return Ok(table);
    }
    let sql = reader.select(&table, &Vec::from_iter(doubts.iter().map(|it| it.place)))?;
    let mut values = Values::new(target.dialect, ZeroDates::Reject)?;
    let mut trial = Rows::new(target.dialect.encoding(), 0);
    reader.stream(&sql, &mut |row| {
        for (doubt, cell) in doubts.iter_mut().zip(row).filter(|(_, cell)| **cell != Cell::NULL) {
            doubt.see(*cell, &mut values, &mut trial);
        }
        Ok(())
    })?;
    for doubt in doubts {
        doubt.settle(&mut table.columns[doubt.place]);
    }
    Ok(table)
}

/// No reading of such numbers is sure, so they stay numbers.
fn find_counted_times(reader: &mut dyn Reader, table: &mut Table) -> Result<()> {
    let relation = reader.relation(table);
    for column in table.columns.iter_mut().filter(|it| it.ty.is_moment()) {
        let name = reader.quote(&column.name);
        let sample =
            format!("SELECT {name} AS v FROM {relation} WHERE {name} NOT NULL LIMIT {SAMPLED}");
        if reader
            .first(&format!("SELECT min(typeof(v) IN ('integer', 'real')) FROM ({sample})"))?
            .flag(0)
        {
            column.ty = Ty::Any;
        }
    }
    Ok(())
}

struct Doubt {
    place: usize,
    /// Each type, what a value must convert to, and whether the target's encoder has a say.
    ladder: Vec<(Ty, Type, bool)>,
    rung: usize,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    integers: bool,
    /// Integers that a float would round.
    long_integers: bool,
    floats: bool,
    texts: bool,
    bytes: bool,
    zero_dates: bool,
}

impl Doubt {
    fn of(
        place: usize,
        column: &Column,
        (is_linked, is_loose): (bool, bool),
        target: &Target,
    ) -> Option<Self> {
        let ty = column.ty;
        let may_be_zero =
            target.from == Some(Flavor::Mysql) && target.zero_dates == ZeroDates::Null;
        let ladder = match ty {
            _ if ty.is_moment() && may_be_zero && column.not_null => vec![ty],
            _ if target.is_alike() => return None,
            Ty::Any => vec![ty],
            Ty::Flag => vec![Ty::Boolean, Ty::Integer(2)],
            Ty::Duration(decimals) => vec![Ty::Time(decimals), ty],
            // Its parent decides.
            Ty::Unsigned if column.identity.is_some() || is_linked => return None,
            Ty::Unsigned => [vec![Ty::Integer(8)], decimals(Some((20, 0)), false, target)].concat(),
            Ty::Decimal(digits) => decimals(digits, is_loose, target),
            Ty::Text(Some(_)) if is_loose => vec![ty, Ty::Text(None)],
            Ty::Date if is_loose => vec![ty, Ty::Timestamp(6)],
            _ => return None,
        };
        if matches!(ladder[..], [Ty::Decimal(_)]) && ladder[0] == ty {
            return None;
        }
        let is_number = matches!(ty, Ty::Decimal(_) | Ty::Unsigned);
        let rung = |own: Ty| match own {
            Ty::Text(_) if is_number => {
                (own, target.dialect.type_of(Ty::Decimal(None).kind()), false)
            }
            _ => (own, target.dialect.type_of(own.kind()), is_number),
        };
        Some(Self {
            place,
            ladder: ladder.into_iter().map(rung).collect(),
            rung: 0,
            seen: Seen::default(),
        })
    }

    fn see(&mut self, cell: Cell, values: &mut Values, trial: &mut Rows) {
        match cell {
            Cell::Typed(Field::Integer(number)) => {
                self.seen.integers = true;
                self.seen.long_integers |= number.unsigned_abs() > 1 << f64::MANTISSA_DIGITS;
            }
            Cell::Typed(Field::Float64(_)) => self.seen.floats = true,
            Cell::Typed(Field::Bytes(_)) => self.seen.bytes = true,
            Cell::Text(text) if is_zero_date(text) => self.seen.zero_dates = true,
            _ => self.seen.texts = true,
        }
        if self.rung + 1 == self.ladder.len() {
            return;
        }
        let mut fits = |(own, ty, is_encoded): &(Ty, Type, bool)| {
            let value = values.convert(cell, &ty.kind);
            // The end of the day is a time that only some databases have.
            let is_far =
                matches!((own, &value), (Ty::Time(_), Ok(longshore_format::Value::Far(_))));
            let fits = value.is_ok_and(|it| !is_encoded || trial.field(it, ty).is_ok()) && !is_far;
            trial.abandon_row();
            fits
        };
        self.rung += self.ladder[self.rung..].iter().position(&mut fits).unwrap_or(0);
    }

    fn settle(&self, column: &mut Column) {
        let Seen { integers, long_integers, floats, texts, bytes, zero_dates } = self.seen;
        column.not_null &= !(zero_dates && self.ladder.len() == 1 && column.ty.is_moment());
        column.ty = match self.ladder[self.rung].0 {
            Ty::Any if bytes => Ty::Bytes(None),
            Ty::Any if texts || zero_dates || (floats && long_integers) => Ty::Text(None),
            Ty::Any if floats => Ty::Float64,
            Ty::Any if integers => Ty::Integer(8),
            other => other,
        };
    }
}

/// The ladder of a decimal. With `is_loose` its values may have more digits than it declares.
fn decimals(digits: Option<(u32, i32)>, is_loose: bool, target: &Target) -> Vec<Ty> {
    // The most digits that a column can be sure to keep, and the widest columns that there are.
    let (most, scale, widest): (_, _, &[_]) = match target.flavor {
        Flavor::Sqlite => (15, 15, &[None]),
        Flavor::Postgres => (1000, 1000, &[None]),
        Flavor::Mysql => (65, 30, &[Some((65, 30))]),
        Flavor::Mssql => (38, 38, &[Some((38, 10))]),
    };
    let is_sure = digits.is_some_and(|digits| digits.0 <= most && digits.1 <= scale);
    let own = Ty::Decimal(digits);
    if is_sure && !is_loose {
        return vec![own];
    }
    let declares = is_sure || (digits.is_some() && target.flavor == Flavor::Sqlite);
    let mut ladder = Vec::from_iter(declares.then_some(own));
    ladder.extend(widest.iter().map(|digits| Ty::Decimal(*digits)));
    ladder.extend((target.flavor != Flavor::Postgres).then_some(Ty::Text(None)));
    ladder
}
