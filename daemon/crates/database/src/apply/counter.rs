//! Telling cheaply which rows have new keys, where the key starts with an integer.

use crate::rules::{column, highest_key};
use crate::{Database, Datum, Rows, Table};
use longshore_model::fault::Result;

/// A stretch of keys is read from the index only if it has room for at most this many for each row.
const SPARSEST: i128 = 4;

/// The integer that a target's only unique key starts with.
pub struct Counter {
    pub slot: usize,
    pub column: usize,
}

impl Counter {
    /// For each row, whether it is sure that neither the table nor an earlier row has its key. With
    /// `looks_up`, that is also found of keys below the table's highest, where they lie close together.
    pub fn new_keys(
        &self,
        db: &mut dyn Database,
        table: &Table,
        rows: &Rows,
        looks_up: bool,
    ) -> Result<Vec<bool>> {
        let highest = integer(&db.value(&highest_key(db.dialect(), table, self.column), &[])?);
        let mut before = None;
        let rising = rows.integers(self.slot).map(|key| {
            let earlier = before;
            before = before.max(key);
            key.filter(|_| key > earlier)
        });
        let rising: Vec<_> = rising.collect();
        let below: Vec<_> = rising.iter().flatten().filter(|key| Some(**key) <= highest).collect();
        let is_whole_key = table.is_unique(&[self.column]);
        let taken = match below[..] {
            [first, .., last]
                if looks_up
                    && is_whole_key
                    && i128::from(*last) - i128::from(*first) < SPARSEST * below.len() as i128 =>
            {
                Some(self.keys_between(db, table, *first, *last)?)
            }
            _ => None,
        };
        let is_free = |key: &i64| taken.as_ref().is_some_and(|it| it.binary_search(key).is_err());
        Ok(rising.iter().map(|key| *key > highest || key.as_ref().is_some_and(is_free)).collect())
    }

    fn keys_between(
        &self,
        db: &mut dyn Database,
        table: &Table,
        first: i64,
        last: i64,
    ) -> Result<Vec<i64>> {
        let (key, name) = (column(table, self.column), table.name.sql());
        let sql = format!(
            "SELECT {} FROM {name} WHERE {key} BETWEEN $1 AND $2 ORDER BY {key}",
            db.dialect().as_integer(&key)
        );
        let rows = db.query(&sql, &[Datum::Integer(first), Datum::Integer(last)])?;
        Ok(rows.iter().filter_map(|row| integer(&row[0])).collect())
    }
}

fn integer(datum: &Datum) -> Option<i64> {
    if let Datum::Integer(number) = datum { Some(*number) } else { None }
}
