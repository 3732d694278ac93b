//! One record at a time, in a loop on the server, so that a record costs no round trip.
//!
//! A refused statement usually undoes only itself. A failed conversion or an error in a trigger
//! dooms the transaction instead: the loop then stops, and the work is done again without that record.

use super::error::{self, ABOUT_A_ROW, ENDED_IN_TRIGGER};
use super::insert::{counted_insert, identity_switch};
use super::transaction::DEPTH;
use super::types::Fit;
use crate::rules::*;
use crate::{Datum, joined, literal};
use longshore_model::fault::{Cause, Fault, Result};

/// Starts each row that the loop reports, since triggers may send rows too.
const REFUSED: &str = "longshore_refused";
const COUNTED: &str = "longshore_counted";

/// In place of an error's number: the rule itself marks the record, and the mark's code follows; or
/// the record is known to end transactions.
const MARKED: u64 = 0;
const KNOWN: u64 = 1;

/// The most records that one batch lists.
const LISTED: usize = 200;

/// The routine's records, a batch's worth at a time.
pub fn portions(selection: &Selection) -> Vec<Selection> {
    match &selection.only {
        Some(only) => only.chunks(LISTED).map(|records| Selection::of(records.to_vec())).collect(),
        None => vec![selection.clone()],
    }
}

pub fn batch(routine: &Routine, portion: &Selection, rollbacks: &Rollbacks) -> String {
    let sql = Sql::new(routine.layout, Fields::Work);
    let counters =
        routine.rules.iter().flat_map(|(index, _)| Count::ALL.map(|count| counter(*index, count)));
    let counters: Vec<_> = ["@longshore_untaken".to_owned()].into_iter().chain(counters).collect();
    let rules =
        routine.rules.iter().map(|(index, rule)| block(sql, routine, *index, rule, rollbacks));
    let listed =
        portion.only.as_deref().map(|only| format!(" AND {RECORD} IN ({})", numbers(only)));
    let next = format!(
        "SELECT @longshore_record = min({RECORD}) FROM {} \
         WHERE {RECORD} > @longshore_record AND {RECORD} <= {}{};",
        routine.work.sql(),
        portion.last,
        listed.unwrap_or_default()
    );
    format!(
        "DECLARE @longshore_record bigint = {before}, @longshore_rows bigint, @longshore_taken bit,
            @longshore_state int, {variables};
        {next}
        WHILE @longshore_record IS NOT NULL AND @@TRANCOUNT = {DEPTH} BEGIN
            SET @longshore_taken = 0;
            {rules}
            IF @longshore_taken = 0 SET @longshore_untaken = @longshore_untaken + 1;
            {next}
        END;
        IF XACT_STATE() = -1 ROLLBACK TRANSACTION;
        IF @longshore_record IS NULL BEGIN {counts} END",
        variables = joined(counters.iter().map(|name| format!("{name} bigint = 0")), ", "),
        before = portion.first - 1,
        rules = joined(rules, "\n"),
        counts = joined(counters.iter().map(|name| format!("SELECT '{COUNTED}', {name};")), " "),
    )
}

fn numbers(records: &[u64]) -> String {
    joined(records.iter().map(u64::to_string), ",")
}

fn counter(rule: usize, count: Count) -> String {
    format!("@longshore_count_{}", rule * Count::ALL.len() + count as usize)
}

/// One rule for the record in hand.
fn block(
    sql: Sql,
    routine: &Routine,
    index: usize,
    rule: &BoundRule,
    rollbacks: &Rollbacks,
) -> String {
    let (single, table) = (Single::new(sql, rule), sql.table(rule));
    let record =
        format!("{} AS {WORK} WHERE {WORK}.{RECORD} = @longshore_record", routine.work.sql());
    let holds = |condition: &str| format!("EXISTS (SELECT 1 FROM {record} AND {condition})");
    let report = |error: &str| format!("SELECT '{REFUSED}', @longshore_record, {index}, {error};");
    let mark = |reason: &Reason| report(&format!("{MARKED}, {}", literal(&reason.code)));
    let end = |ending: &Ending| match ending {
        Ending::Refused(reason) => mark(reason),
        Ending::Counted(count) => format!("SET {0} = {0} + 1;", counter(index, *count)),
    };
    let branch = |condition: &str, then: String, otherwise: String| {
        format!("IF {condition} BEGIN {then} END ELSE BEGIN {otherwise} END;")
    };
    let mut work = match (&single.absent, sql.insert_from(rule, &record)) {
        (Absent::End(ending), _) => end(ending),
        // An index may have had the row skipped.
        (_, insert) => {
            let [inserted, skipped] =
                [Count::Inserted, Count::Ignored].map(|it| end(&Ending::Counted(it)));
            counted_insert(&insert, table, rule) + &branch("@longshore_rows > 0", inserted, skipped)
        }
    };
    let change = |change: &str| {
        let statement = match table.view {
            Some(_) => unjoined(&format!("{change} WHERE {}", sql.matches(rule)), sql, &record),
            None => format!("{change} FROM {record} AND {}", sql.matches(rule)),
        };
        format!("{statement}; SET @longshore_rows = @@ROWCOUNT;")
    };
    let finding = |find: &Find| match find {
        Find::Change(statement) => change(statement),
        Find::Supersede { close, successor: (head, values) } => {
            let insert =
                counted_insert(&format!("{head} SELECT {values} FROM {record}"), table, rule);
            format!("{} IF @longshore_rows > 0 BEGIN {insert} END;", change(close))
        }
        Find::Lookup(from) => branch(
            &holds(&format!("EXISTS (SELECT 1 {from})")),
            "SET @longshore_rows = 1;".into(),
            "SET @longshore_rows = 0;".into(),
        ),
    };
    if let Some(find) = &single.find {
        let find = single.narrower.iter().rev().fold(finding(find), |otherwise, (lacks, find)| {
            branch(&holds(lacks), finding(find), otherwise)
        });
        work = format!("{find} {}", branch("@longshore_rows > 0", end(&single.found), work));
    }
    for (barred, ending) in single.barred.iter().rev() {
        work = branch(&holds(barred), end(ending), work);
    }
    work = format!("SET @longshore_taken = 1; {work}");
    if let Some(when) = &single.when {
        work = format!("IF {} BEGIN {work} END;", holds(when));
    }
    let known = rollbacks.records(index, routine.selection);
    if !known.is_empty() {
        let listed = format!("@longshore_record IN ({})", numbers(&known));
        work = branch(
            &listed,
            format!("SET @longshore_taken = 1; {}", report(&KNOWN.to_string())),
            work,
        );
    }
    // A trigger's error need not undo its statement, and one statement's does not undo another.
    let saves = table.reactive || rule.periods.is_some();
    let [save, undo] = ["SAVE", "ROLLBACK"].map(|verb| {
        if saves { format!("{verb} TRANSACTION longshore_one;") } else { String::new() }
    });
    let about_a_row =
        ABOUT_A_ROW.map(|(low, high)| format!("ERROR_NUMBER() BETWEEN {low} AND {high}"));
    // XACT_STATE() is asked alone: beside other functions it can see their statement's own
    // transaction. Nor does it tell this transaction from one that a trigger began after ending it.
    format!(
        "{save}
        BEGIN TRY {work} END TRY
        BEGIN CATCH
            SET @longshore_state = XACT_STATE();
            IF @@TRANCOUNT <> {DEPTH} SET @longshore_state = 0;
            {caught}
            IF @longshore_state <> 1 OR NOT ({about_a_row}) BREAK;
            SET @longshore_taken = 1; {undo} {identity}
        END CATCH;
        IF @@TRANCOUNT <> {DEPTH} BEGIN {ended} BREAK; END;",
        caught = report("ERROR_NUMBER(), ERROR_SEVERITY(), ERROR_MESSAGE(), @longshore_state"),
        ended = report(&format!("{ENDED_IN_TRIGGER}, 16, 'A trigger ended the transaction', 0")),
        about_a_row = about_a_row.join(" OR "),
        identity = identity_switch(table, rule).map(|it| it + " OFF;").unwrap_or_default(),
    )
}

/// A view with an INSTEAD OF trigger cannot be changed in a join, so each field becomes a subquery.
fn unjoined(statement: &str, sql: Sql, record: &str) -> String {
    let columns = sql.layout.work_columns();
    // The record's own number is in each subquery already.
    columns.iter().filter(|column| *column != RECORD).fold(
        statement.to_owned(),
        |statement, column| {
            statement
                .replace(&format!("{WORK}.{column}"), &format!("(SELECT {column} FROM {record})"))
        },
    )
}

/// Takes in the rows that [`batch`] gave.
pub fn read(
    routine: &Routine,
    rows: &[Vec<Datum>],
    rollbacks: &Rollbacks,
    outcome: &mut Outcome,
) -> Result<()> {
    let sql = Sql::new(routine.layout, Fields::Work);
    let tagged = |tag| rows.iter().filter(move |row| row[0].text() == Some(tag));
    let marks: Vec<_> =
        routine.layout.rules.iter().map(|rule| Single::new(sql, rule).marks()).collect();
    for row in tagged(REFUSED) {
        let (record, index) = (row[1].number(), row[2].number() as usize);
        let reason = match row[3].number() {
            MARKED => marks[index].iter().find(|it| row[4].text() == Some(&it.code)).cloned(),
            KNOWN => rollbacks.reason(record, index),
            number => {
                let (number, message) = (number as u32, row[5].string());
                let fault = error::numbered(number, row[4].number() as u8, &message);
                if fault.cause != Cause::Row {
                    return Err(fault);
                }
                let rule = &routine.layout.rules[index];
                let reason = error::reason(number, &message, sql.table(rule), narrows(sql, rule));
                if row[6] != Datum::Integer(1) {
                    return Err(rollbacks.ended_by(record, index, reason));
                }
                Some(reason)
            }
        };
        let unexplained =
            || Fault::new(Cause::Database, "the server refused a record with no error");
        outcome.end(record, index, Ending::Refused(reason.ok_or_else(unexplained)?));
    }
    let mut counts = tagged(COUNTED).map(|row| row[1].number());
    // They come only from a loop that has reached its end.
    let cut_short = || {
        Fault::new(Cause::Database, "a trigger or the server ended the transaction with no error")
    };
    outcome.untaken += counts.next().ok_or_else(cut_short)?;
    for (index, _) in &routine.rules {
        for count in Count::ALL {
            outcome.count(*index, count, counts.next().ok_or_else(cut_short)?);
        }
    }
    Ok(())
}

fn narrows(sql: Sql, rule: &BoundRule) -> bool {
    let mut computed = rule.values.iter().chain(&rule.set).filter(|it| it.value.bare().is_none());
    computed.any(|it| Fit::of(&sql.table(rule).columns[it.column].ty).narrow_collation().is_some())
}
