//! A dry run's one transaction, in which every other is a savepoint.

use crate::{Dialect, Savepoint};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Enclosure {
    /// Transactions are real.
    #[default]
    None,
    Between,
    Within,
}

/// Each gives the SQL to run in place of the real thing, if it is not to be real.
impl Enclosure {
    pub fn begin(&mut self, dialect: &dyn Dialect) -> Option<String> {
        self.turn(Self::Within, dialect, |it| it.set)
    }

    pub fn commit(&mut self, dialect: &dyn Dialect) -> Option<String> {
        self.turn(Self::Between, dialect, |it| it.keep.unwrap_or_default())
    }

    pub fn rollback(&mut self, dialect: &dyn Dialect) -> Option<String> {
        self.turn(Self::Between, dialect, |it| it.undo)
    }

    fn turn(
        &mut self,
        to: Self,
        dialect: &dyn Dialect,
        sql: fn(Savepoint) -> &'static str,
    ) -> Option<String> {
        let sql = match *self {
            Self::None => return None,
            same if same == to => "",
            _ => sql(dialect.savepoint()),
        };
        *self = to;
        Some(sql.replace("longshore_try", "longshore_dry"))
    }
}
