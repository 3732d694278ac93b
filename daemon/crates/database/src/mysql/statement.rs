//! Running a statement, and making sure of what it did.
//!
//! A warning about a value counts as an error. The statement has taken effect by then, so whoever goes
//! on after a fault needs a savepoint. And no statement runs once the server has ended the transaction,
//! since it would be committed at once.

use super::connection::Mysql;
use super::dialect::string;
use super::error;
use super::wire::{Answer, answer};
use crate::Datum;
use longshore_model::fault::{Cause, Fault, Result};
use mysql_async::Conn;

/// The warnings that say nothing of the rows: a deprecation, or that a replica might do otherwise.
const HARMLESS: [u16; 3] = [1287, 1592, 1681];

/// Which warnings fail a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Heed {
    None,
    AboutRows,
    /// LOAD DATA LOCAL makes a warning of any error.
    All,
}

impl Mysql {
    pub fn send(&mut self, sql: &[u8], heed: Heed, most_rows: usize) -> Result<Answer> {
        self.check_size("a statement", sql.len())?;
        self.attend(heed, async |client| answer(client, sql, most_rows).await)
    }

    /// For a look at the catalog.
    pub fn look_up(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>> {
        Ok(self.send(filled(sql, params).as_bytes(), Heed::None, usize::MAX)?.rows)
    }

    /// The server would drop the connection, and a retry would meet the same.
    pub fn check_size(&self, what: &str, bytes: usize) -> Result<()> {
        let most = self.server.largest_packet;
        if bytes + (most / 16).min(4096) <= most {
            return Ok(());
        }
        let why = format!(
            "{what} of {bytes} bytes does not fit the server's max_allowed_packet, which is {most}"
        );
        Err(Fault::new(Cause::Row, why).advise("Raise max_allowed_packet, then run the job again."))
    }

    pub fn attend(
        &mut self,
        heed: Heed,
        action: impl AsyncFnOnce(&mut Conn) -> mysql_async::Result<Answer>,
    ) -> Result<Answer> {
        self.check_transaction()?;
        let answer = self.wire.call(action);
        if let Some(transaction) = &mut self.transaction {
            transaction.is_lost = !match &answer {
                Ok(answer) => answer.in_transaction,
                Err(_) => self.wire.ask("DO 0").is_ok_and(|it| it.in_transaction),
            };
        }
        let answer = answer.map_err(|fault| self.localized(fault))?;
        self.check_transaction()?;
        if answer.warnings > 0 && heed != Heed::None {
            self.check_warnings(answer.warnings, heed)?;
        }
        Ok(answer)
    }

    /// Names its tables as Longshore does, without their database.
    fn localized(&self, mut fault: Fault) -> Fault {
        for quote in ['`', '"'] {
            let prefix = format!("{quote}{}{quote}.", self.server.database);
            fault.message = fault.message.replace(&prefix, "");
        }
        fault
    }

    pub fn check_transaction(&self) -> Result<()> {
        match self.transaction.as_ref().is_some_and(|it| it.is_lost) {
            true => Err(Fault::new(Cause::Connection, "the server has ended the transaction")),
            false => Ok(()),
        }
    }

    fn check_warnings(&mut self, count: u16, heed: Heed) -> Result<()> {
        let listed = self.wire.ask("SHOW WARNINGS")?.rows;
        for row in &listed {
            let number = row[1].number() as u16;
            if error::is_about_a_row(number) || (heed == Heed::All && !HARMLESS.contains(&number)) {
                let why = error::numbered(number, &row[2].string());
                return Err(self.localized(Fault::new(Cause::Row, why)));
            }
        }
        match listed.len() < count.into() {
            true => Err(Fault::new(Cause::Row, "the server gave more warnings than it lists")),
            false => Ok(()),
        }
    }
}

/// Puts literals in place of `$1` and the like, outside names and strings. That saves the two round
/// trips of a prepared statement.
pub fn filled(sql: &str, params: &[Datum]) -> String {
    if params.is_empty() {
        return sql.to_owned();
    }
    let (mut filled, mut open, mut chars) = (String::new(), None, sql.chars().peekable());
    while let Some(c) = chars.next() {
        match (c, open) {
            ('$', None) => {
                let digits =
                    String::from_iter(std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)));
                filled += &match digits
                    .parse::<usize>()
                    .ok()
                    .and_then(|it| params.get(it.checked_sub(1)?))
                {
                    Some(Datum::Null) => "NULL".into(),
                    Some(Datum::Integer(number)) => number.to_string(),
                    Some(Datum::Text(text)) => string(text),
                    None => format!("${digits}"),
                };
                continue;
            }
            ('\\', Some('\'')) => {
                filled.extend([c].into_iter().chain(chars.next()));
                continue;
            }
            ('\'' | '"' | '`', None) => open = Some(c),
            _ if Some(c) == open => open = None,
            _ => {}
        }
        filled.push(c);
    }
    filled
}
