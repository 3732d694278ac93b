//! Comparing what Longshore did with what plain SQL does.

use super::bench::{Bench, Loaded, Reject};
use super::case::{Case, Load, Theme};
use super::dice::Tally;
use super::expected::{Expected, expect};
use super::input::{Cell, Input, Record};
use super::job::Mode;
use super::routing;
use super::schema::{Deferred, PARENTS};
use longshore_tests::Counts;
use std::collections::BTreeMap;

pub struct Difference {
    pub what: &'static str,
    pub detail: String,
}

/// Loads a case both ways, and tallies what became of its records. The text names its route.
pub fn judge(bench: &mut Bench, case: &Case) -> Result<(Tally, String), Difference> {
    let differ = |what, detail| Err(Difference { what, detail });
    let loaded = bench.load(case);
    let mut expected = expect(bench, case, &[]);
    if !matches!(loaded.outcome.status.code(), Some(0 | 4)) {
        // A function of the job's that reads its own target is more than Citus can always plan.
        let limits = ["Citus", "distributed", "shards", "local execution", "by a different user"];
        let is_unfit = bench.is_on_citus()
            && (loaded.outcome.status.code() == Some(8) || case.schema.ordinary_role)
            && limits.iter().any(|it| loaded.outcome.mentions(it));
        if !is_unfit && !may_be_refused(case, &loaded, &expected) {
            return differ("the exit status", loaded.outcome.to_string());
        }
        compare("the rows after a refusal", &loaded.rows, &loaded.rows_before)?;
        return Ok((Tally::default(), "refused".to_owned()));
    }
    let late: Vec<_> = loaded.rejects.iter().filter(|reject| is_late(case, reject)).collect();
    let listed = |it: &Reject| {
        format!("record {} of {} for {}: {}", it.record, it.file, it.table, it.message)
    };
    // The constraints must hold at every commit, so several commits may refuse what one would not.
    let commits_once =
        case.job().piece.is_none_or(|piece| piece > case.loads[0].input.records.len());
    let is_together = case.theme == Theme::Together;
    if let Some(first) = late.first() {
        // Only a step can change `p`, so a lone load may as well check a reference to it at once.
        let waits = is_together || case.schema.deferred != Some(Deferred::Parent);
        if commits_once && waits && expected.can_commit && expected.refused.is_none() {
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
    if let Some(refused) = &expected.refused {
        return differ("plain SQL is refused", format!("{}\n{}", refused.0, loaded.outcome));
    }
    if !expected.can_commit {
        return differ("a deferred constraint is broken", loaded.outcome.to_string());
    }
    let wanted: Vec<_> =
        expected.rejects.iter().map(|it| reject(&it.0, it.1, it.2, &it.3)).collect();
    let found = loaded.rejects.iter().map(|it| {
        // A record that is late may have an expression that fails as well.
        let fails = || {
            expected.rejects.contains(&(it.file.clone(), it.record, it.table, "expression".into()))
        };
        let code = match it.code.as_str() {
            _ if it.unreadable => "unreadable",
            "out_of_order" if fails() => "expression",
            code => code,
        };
        reject(&it.file, it.record, it.table, code)
    });
    compare("the rejects", &found.collect::<Vec<_>>(), &wanted).map_err(|mut it| {
        let named = |one: &&Reject| {
            it.detail.contains(&format!("Longshore: record {} of {}", one.record, one.file))
        };
        let causes: Vec<_> = loaded.rejects.iter().filter(named).take(5).map(listed).collect();
        it.detail += &causes.join("\n");
        it
    })?;
    compare("the rows", &loaded.rows, &expected.rows)?;
    let counts = |counts: Counts| [format!("{counts:?}")];
    compare("the counts", &counts(loaded.outcome.counts()), &counts(expected.counts))?;
    for Load { file, input, .. } in &case.loads {
        let lines = input.lines();
        let mut own = loaded.rejects.iter().filter(|it| it.file == *file);
        if let Some(it) = own.find(|it| it.line != lines[it.record - 1]) {
            return differ(
                "a reject's place",
                format!("{} is not on line {}", listed(it), it.line),
            );
        }
    }
    let is_whole = !matches!(case.theme, Theme::Any | Theme::Plain);
    if let Some(rows) = loaded.rows_between.as_ref().filter(|_| is_whole) {
        let is_committed = case
            .job()
            .kill
            .is_some_and(|at| at == "after:application:commit:applied" || at.contains("cleanup"));
        let (when, whole) =
            if is_committed { ("after", &loaded.rows) } else { ("before", &loaded.rows_before) };
        compare("the rows after a kill", rows, whole)?;
        expected
            .outcomes
            .add(format!("{:?}: a kill {when} the commit", case.theme).to_lowercase(), 1);
    }
    if is_together {
        let notes = [
            ("loaded", true),
            ("a step of SQL", case.loads.iter().any(|it| it.then.is_some())),
            ("a deferred constraint", case.schema.deferred.is_some()),
        ];
        notes.iter().for_each(|(what, is)| {
            expected.outcomes.add(format!("together: {what}"), (*is).into())
        });
    }
    match routing::taken(case, &loaded.outcome, loaded.rows_between.is_some()) {
        Some(route) => Ok((expected.outcomes, route)),
        None if bench.is_on_citus() && case.theme == Theme::Plain => {
            Ok((expected.outcomes, "no swap".to_owned()))
        }
        None => differ("the route", loaded.outcome.to_string()),
    }
}

/// Whether plain SQL fails too, in a way for which no record need be to blame.
fn may_be_refused(case: &Case, loaded: &Loaded, expected: &Expected) -> bool {
    let says = |words| {
        matches!(loaded.outcome.status.code(), Some(8 | 12)) && loaded.outcome.mentions(words)
    };
    if let Some(refused) = &expected.refused {
        return says(refused.0);
    }
    let has_children = matches!(case.schema.deferred, Some(Deferred::Child | Deferred::Itself));
    let takes_parents = has_children && case.loads.iter().any(|load| load.job.replaces());
    let is_together = case.theme == Theme::Together;
    !expected.can_commit
        && ((takes_parents && says("that other tables refer to"))
            || (is_together && says("no record is to blame")))
}

/// A row may break several constraints, so they are not told apart.
fn reject(file: &str, record: usize, table: &str, code: &str) -> String {
    let told = ["unreadable", "duplicate", "missing", "scope", "out_of_order"];
    let kind = if told.contains(&code) { code } else { "refused" };
    format!("record {record} of {file} for {table}: {kind}")
}

/// Whether it is the deferred constraint that rejected the record.
fn is_late(case: &Case, reject: &Reject) -> bool {
    match case.schema.deferred {
        None => false,
        Some(Deferred::Parent | Deferred::Itself | Deferred::Child) => reject.code == "foreign_key",
        Some(_) => ["\"later\"", "refused later", "a deferred constraint"]
            .iter()
            .any(|it| reject.message.contains(it)),
    }
}

/// Whether the record's own references hold at the end, and it collides with nothing. Where that
/// cannot be told from the record, it is not blameless.
fn is_blameless(case: &Case, loaded: &Loaded, reject: &Reject, commits_once: bool) -> bool {
    let Load { job, input, .. } = case.loads.iter().find(|it| it.file == reject.file).unwrap();
    let cell = |input: &Input, record: &Record, field| match record {
        Record::Good(cells) => cells[input.place(field)].clone(),
        _ => Cell::Absent,
    };
    let own = |field| cell(input, &input.records[reject.record - 1], field);
    let namers = |field, value: &Cell| {
        let named = |input| move |it: &&Record| cell(input, it, field) == *value;
        case.loads.iter().flat_map(|it| it.input.records.iter().filter(named(&it.input))).count()
    };
    let number = |cell: Cell| match cell {
        Cell::Text(text) => text.trim_start_matches('c').parse::<i64>().ok(),
        _ => None,
    };
    let is_there = |field| match own(field) {
        Cell::Text(id) => commits_once && loaded.ids.contains(&id),
        cell => cell == Cell::Null,
    };
    let deletes = job.rules.iter().any(|rule| {
        rule.mode == Mode::Delete
            && (rule.when != Some(":op = 'D'") || own("op") == Cell::Text("D".into()))
    });
    let was_there = |field| {
        case.loads.len() > 1 || number(own(field)).is_some_and(|number| number <= case.schema.rows)
    };
    match case.schema.deferred.unwrap() {
        Deferred::Child if reject.table == "u" => is_there("id"),
        _ if reject.table == "u" => true,
        Deferred::Child if deletes => {
            !was_there("id") && job.rules.iter().all(|rule| rule.table == "t")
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
