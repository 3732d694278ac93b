//! Keys such as `format.field.born.trim`, in the table of a job that flags stand for.

use longshore_job::flag_value;
use longshore_model::fault::{Fault, Result};
use toml::{Table, Value};

/// Carries out the `--set` flags.
pub fn assign(keys: &mut Table, assignments: &[String]) -> Result<()> {
    assignments.iter().try_for_each(|assignment| {
        let (path, value) = key_and_value(assignment).ok_or_else(|| {
            Fault::job("a --set has no equals sign").advise("Write --set KEY=VALUE.")
        })?;
        set_at(keys, &Vec::from_iter(path.iter().map(String::as_str)), flag_value(value))
    })
}

/// A part of the key may be in quotes, as in TOML, and then hold dots and equals signs.
fn key_and_value(assignment: &str) -> Option<(Vec<String>, &str)> {
    let as_toml = assignment.match_indices('=').find_map(|(at, _)| {
        let mut inner = Value::Table(format!("{} = 0", &assignment[..at]).parse().ok()?);
        let mut path = Vec::new();
        while let Value::Table(table) = inner {
            let key;
            (key, inner) = table.into_iter().next()?;
            path.push(key);
        }
        Some((path, &assignment[at + 1..]))
    });
    let (key, value) = assignment.split_once('=')?;
    as_toml.or(Some((key.trim().split('.').map(String::from).collect(), value)))
}

pub fn set(keys: &mut Table, dotted: &str, value: Value) -> Result<()> {
    set_at(keys, &dotted.split('.').collect::<Vec<_>>(), value)
}

pub fn set_at(keys: &mut Table, path: &[&str], value: Value) -> Result<()> {
    match *path {
        [] => {}
        [key] => _ = keys.insert(key.to_owned(), value),
        [first, ref rest @ ..] => match keys.entry(first).or_insert(Table::new().into()) {
            Value::Table(inner) => set_at(inner, rest, value)?,
            _ => return Err(Fault::job(format!("--set: {first} has no keys of its own"))),
        },
    }
    Ok(())
}
