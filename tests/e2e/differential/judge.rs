//! Comparing what Longshore did with what plain SQL does.

use super::Case;
use super::bench::{Bench, Loaded, Reject};
use super::dice::Tally;
use super::input::{Cell, Record};
use super::job::{Mode, Operator};
use super::plain::Writer;
use super::routing;
use super::schema::{Deferred, PARENTS};
use longshore_tests::Counts;
use std::collections::BTreeMap;

pub struct Difference {
    pub what: &'static str,
    pub detail: String,
}

/// What plain SQL made of a case.
struct Expected {
    rows: Vec<String>,
    rejects: Vec<String>,
    counts: Counts,
    can_commit: bool,
    outcomes: Tally,
}

/// Loads a case both ways, and tallies what became of its records. The text names its route.
pub fn judge(bench: &mut Bench, case: &Case) -> Result<(Tally, String), Difference> {
    let differ = |what, detail| Err(Difference { what, detail });
    let loaded = bench.load(case);
    let mut expected = expect(bench, case, &[]);
    if !matches!(loaded.outcome.status.code(), Some(0 | 4)) {
        // No record is to blame for a child whose parent the input lacks.
        if case.job.replaces()
            && case.schema.deferred == Some(Deferred::Child)
            && !expected.can_commit
        {
            compare("the rows after a refusal", &loaded.rows, &loaded.rows_before)?;
            return Ok((Tally::default(), "refused".to_owned()));
        }
        return differ("the exit status", loaded.outcome.to_string());
    }
    let late: Vec<_> = loaded.rejects.iter().filter(|reject| is_late(case, reject)).collect();
    let listed = |it: &Reject| format!("record {} for {}: {}", it.record, it.table, it.message);
    // The constraints must hold at every commit, so several commits may refuse what one would not.
    let commits_once = case.job.piece.is_none_or(|piece| piece > case.input.records.len());
    if let Some(first) = late.first() {
        // `p` never changes, so a reference to it may as well be checked at once.
        if commits_once && expected.can_commit && case.schema.deferred != Some(Deferred::Parent) {
            return differ("a deferred constraint that holds at the end", listed(first));
        }
        for wronged in late.iter().filter(|it| is_blameless(case, &loaded, it, commits_once)) {
            // A record may keep its own parent from loading, as where a rule counts the rows.
            let others: Vec<_> =
                late.iter().copied().filter(|it| !std::ptr::eq(*it, *wronged)).collect();
            if expect(bench, case, &others).can_commit {
                return differ("a blameless record is rejected", listed(wronged));
            }
        }
        expected = expect(bench, case, &late);
    } else if case.schema.deferred.is_some() {
        expected.outcomes.add("a load that meets its deferred constraint", 1);
    }
    if !expected.can_commit {
        return differ("a deferred constraint is broken", loaded.outcome.to_string());
    }
    let rejects = loaded
        .rejects
        .iter()
        .map(|it| reject(it.record, it.table, if it.unreadable { "unreadable" } else { &it.code }));
    compare("the rejects", &rejects.collect::<Vec<_>>(), &expected.rejects).map_err(|mut it| {
        let named =
            |one: &&Reject| it.detail.contains(&format!("Longshore: record {} ", one.record));
        let causes: Vec<_> = loaded.rejects.iter().filter(named).take(5).map(listed).collect();
        it.detail += &causes.join("\n");
        it
    })?;
    compare("the rows", &loaded.rows, &expected.rows)?;
    let counts = |counts: Counts| [format!("{counts:?}")];
    compare("the counts", &counts(loaded.outcome.counts()), &counts(expected.counts))?;
    let lines = case.input.lines();
    let place = |it: &Reject| format!("{}:{}", case.file_name(), lines[it.record - 1]);
    if let Some(it) = loaded.rejects.iter().find(|it| it.place != place(it)) {
        return differ("a reject's place", format!("{} is not at {}", listed(it), it.place));
    }
    match routing::taken(case, &loaded.outcome, loaded.was_killed) {
        Some(route) => Ok((expected.outcomes, route)),
        None => differ("the route", loaded.outcome.to_string()),
    }
}

/// A row may break several constraints, so they are not told apart.
fn reject(record: usize, table: &str, code: &str) -> String {
    let kind =
        if matches!(code, "unreadable" | "duplicate" | "missing") { code } else { "refused" };
    format!("record {record} for {table}: {kind}")
}

/// Applies every record to the twin, but for the rules by which the `late` ones were rejected.
fn expect(bench: &mut Bench, case: &Case, late: &[&Reject]) -> Expected {
    let records = &case.input.records;
    // Each record's number, a table, and what became of it there.
    let mut endings = Vec::new();
    let (mut steps, mut places) = (Vec::new(), Vec::new());
    for (number, record) in (1..).zip(records) {
        let is_copy = case.job.operator == Operator::Load && records[..number - 1].contains(record);
        match record {
            Record::Unconvertible(_) | Record::Malformed => {
                endings.push((number, "t", "unreadable"))
            }
            Record::Blank => endings.push((number, "t", "blank")),
            Record::Good(_) if is_copy => endings.push((number, "t", "copy")),
            Record::Good(cells) => {
                for rule in &case.job.rules {
                    let mut step = Writer { case, rule, cells }.step();
                    if late.iter().any(|it| it.record == number && it.table == rule.table) {
                        for action in [&mut step.found, &mut step.absent] {
                            (action.sql, action.outcome) = (None, "deferred");
                        }
                    }
                    steps.push(step);
                    places.push((number, rule.table));
                }
            }
        }
    }
    let twin = bench.apply_plainly(case, &steps);
    let made: Vec<_> =
        places.iter().zip(&twin.outcomes).map(|(at, it)| (at.0, at.1, it.as_str())).collect();
    for record in made.chunk_by(|a, b| a.0 == b.0) {
        let taken = record.iter().filter(|(.., outcome)| *outcome != "untaken");
        endings.extend(if taken.clone().count() == 0 {
            vec![record[0]]
        } else {
            taken.copied().collect()
        });
    }
    let mut counts = Counts { read: records.len() as u64, ..Counts::ZERO };
    let (mut rejects, mut outcomes) = (Vec::new(), Tally::default());
    for (number, table, outcome) in endings {
        outcomes.add(outcome, 1);
        *match outcome {
            "inserted" | "routed" => &mut counts.inserted,
            "updated" => &mut counts.updated,
            "deleted" => &mut counts.deleted,
            "ignored" | "skipped" | "untaken" | "blank" | "copy" => &mut counts.ignored,
            code => {
                rejects.push(reject(number, table, code));
                &mut counts.rejected
            }
        } += 1;
    }
    Expected { rows: twin.rows, rejects, counts, can_commit: twin.can_commit, outcomes }
}

/// Whether it is the deferred constraint that rejected the record.
fn is_late(case: &Case, reject: &Reject) -> bool {
    match case.schema.deferred {
        None => false,
        Some(Deferred::Parent | Deferred::Itself | Deferred::Child) => reject.code == "foreign_key",
        Some(_) => ["later", "a deferred constraint"].iter().any(|it| reject.message.contains(it)),
    }
}

/// Whether the record's own references hold at the end, and it collides with nothing. Where that
/// cannot be told from the record, it is not blameless.
fn is_blameless(case: &Case, loaded: &Loaded, reject: &Reject, commits_once: bool) -> bool {
    let (input, rows) = (&case.input, case.schema.rows);
    let cell = |record: &Record, field| match record {
        Record::Good(cells) => cells[input.place(field)].clone(),
        _ => Cell::Absent,
    };
    let own = |field| cell(&input.records[reject.record - 1], field);
    let namers =
        |field, value: &Cell| input.records.iter().filter(|it| cell(it, field) == *value).count();
    let number = |cell: Cell| match cell {
        Cell::Text(text) => text.trim_start_matches('c').parse::<i64>().ok(),
        _ => None,
    };
    let is_there = |field| match own(field) {
        Cell::Text(id) => commits_once && loaded.ids.contains(&id),
        cell => cell == Cell::Null,
    };
    let deletes = case.job.rules.iter().any(|rule| {
        rule.mode == Mode::Delete
            && (rule.when != Some(":op = 'D'") || own("op") == Cell::Text("D".into()))
    });
    let was_there = |field| number(own(field)).is_some_and(|number| number <= rows);
    match case.schema.deferred.unwrap() {
        Deferred::Child if reject.table == "u" => is_there("id"),
        _ if reject.table == "u" => true,
        Deferred::Child if deletes => {
            !was_there("id") && case.job.rules.iter().all(|rule| rule.table == "t")
        }
        Deferred::Itself if deletes => !was_there("id") && namers("parent", &own("id")) == 0,
        _ if deletes => true,
        Deferred::Child | Deferred::PrimaryKey => true,
        Deferred::Itself => is_there("parent"),
        Deferred::Parent => {
            own("parent") == Cell::Null || number(own("parent")).is_some_and(|id| id <= PARENTS)
        }
        Deferred::Unique => match own("code") {
            Cell::Absent => false,
            Cell::Null => true,
            code => !was_there("code") && namers("code", &code) == 1,
        },
        Deferred::Trigger => number(own("id")).is_some_and(|id| id % 19 != 0),
    }
}

/// Compares two lists in any order.
fn compare(what: &'static str, found: &[String], expected: &[String]) -> Result<(), Difference> {
    let mut surplus = BTreeMap::<_, i64>::new();
    found.iter().for_each(|line| *surplus.entry(line).or_default() += 1);
    expected.iter().for_each(|line| *surplus.entry(line).or_default() -= 1);
    let only = |side, sign| {
        let lines = surplus.iter().filter(move |(_, count)| count.signum() == sign);
        lines.take(5).map(move |(line, _)| format!("only by {side}: {line}\n"))
    };
    let detail: String = only("Longshore", 1).chain(only("plain SQL", -1)).collect();
    if detail.is_empty() { Ok(()) } else { Err(Difference { what, detail }) }
}
