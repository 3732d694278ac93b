//! MySQL lets a statement name a temporary table only once. Each further mention gets a copy.

use super::connection::Mysql;
use super::dialect::DIALECT;
use super::statement::Heed;
use super::wire::Answer;
use crate::Presence;
use longshore_job::{Flavor, tokens};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::quote;

impl Mysql {
    /// A statement's first mention of a table is the one that it writes, if any is. `refusal` is the
    /// answer if no table of Longshore's is named twice.
    pub fn run_with_twins(&mut self, sql: &str, refusal: Fault) -> Result<Answer> {
        let made = self.pretended.iter().filter(|(_, it)| **it != Presence::Absent);
        let temporary: Vec<_> =
            made.map(|(name, _)| quote(name)).chain([DIALECT.scratch_table().sql()]).collect();
        let tokens = tokens(sql, Flavor::Mysql);
        let text = |place: usize| tokens.get(place).map_or("", |it| it.1);
        let (mut respelled, mut done, mut seen, mut twins) =
            (String::new(), 0, Vec::new(), Vec::new());
        for (place, (range, name)) in tokens.iter().enumerate().skip(1) {
            let is_table = ["FROM", "INTO", "JOIN", "UPDATE", ","].contains(&text(place - 1))
                && text(place + 1) != "."
                && temporary.iter().any(|it| it == name);
            if is_table && seen.contains(name) {
                let twin = format!("longshore_twin_{}", twins.len());
                self.make_temporary(&twin, &format!("LIKE {name}"))?;
                self.look_up(&format!("INSERT INTO {twin} SELECT * FROM {name}"), &[])?;
                let alias =
                    if text(place + 1) == "AS" { String::new() } else { format!(" AS {name}") };
                respelled += &format!("{}{twin}{alias}", &sql[done..range.start]);
                done = range.end;
                twins.push(twin);
            }
            seen.extend(is_table.then_some(*name));
        }
        if twins.is_empty() {
            return Err(refusal);
        }
        let answer =
            self.send((respelled + &sql[done..]).as_bytes(), Heed::AboutRows, usize::MAX)?;
        self.look_up(&format!("DROP TEMPORARY TABLE {}", twins.join(", ")), &[]).map(|_| answer)
    }
}
