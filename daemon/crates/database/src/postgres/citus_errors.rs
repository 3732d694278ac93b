//! Reading the errors that come by way of a coordinator.

use crate::Table;
use tokio_postgres::error::DbError;

/// The parts of Citus that talk to other nodes. Where a node has not answered, they have no code for it.
const CALLERS: [&str; 6] = [
    "adaptive_executor.c",
    "intermediate_results.c",
    "multi_copy.c",
    "placement_connection.c",
    "remote_commands.c",
    "remote_transaction.c",
];

/// Shards are numbered from 102008.
const SHARD_DIGITS: usize = 6;

/// Whether the coordinator has lost its connection to a worker.
pub fn has_lost_node(error: &DbError) -> bool {
    let says = |words: &&str| error.message().contains(words);
    error.file().is_some_and(|file| CALLERS.contains(&file))
        && ["XX000", "58030"].contains(&error.code().code())
        && ["connection", "failed to COPY", "failed to complete COPY", "SSL", "could not commit"]
            .iter()
            .any(says)
}

/// Whether a function has tried to use a connection that its own statement was still sending rows on.
pub fn has_crossed_itself(error: &DbError) -> bool {
    error.file().is_some_and(|file| CALLERS.contains(&file))
        && error.message().ends_with("another command is already in progress")
}

/// Makes a refusal by a table's shard say what one by an ordinary table would.
pub fn reword(table: &Table, state: &mut String, column: &mut String, message: &mut String) {
    if table.shards.is_none() {
        return;
    }
    if let Some(place) = table.placed_by()
        && state == "22004"
        && message.contains("partition column")
    {
        (*state, *column) = ("23502".into(), table.columns[place].name.clone());
        *message =
            format!("null value in column \"{column}\", by which {} is distributed", table.name);
    } else if state.starts_with("23") {
        *message = without_shard_numbers(message);
    }
    // The coordinator does not pass on which column it was.
    if state == "23502" && column.is_empty() {
        let mut names = table.columns.iter().map(|it| &it.name);
        let named =
            names.find(|it| message.starts_with(&format!("null value in column \"{it}\" ")));
        *column = named.cloned().unwrap_or_default();
    }
}

/// A shard's names are those of its table and constraints, with `_` and its number.
fn without_shard_numbers(message: &str) -> String {
    let mut pieces: Vec<_> = message.split('"').collect();
    for at in 1..pieces.len() {
        let is_name =
            ["constraint ", "relation ", "table "].iter().any(|it| pieces[at - 1].ends_with(it));
        if let Some((name, number)) = pieces[at].rsplit_once('_').filter(|_| is_name)
            && number.len() >= SHARD_DIGITS
            && number.bytes().all(|digit| digit.is_ascii_digit())
        {
            pieces[at] = name;
        }
    }
    pieces.join("\"")
}
