//! Taking a case through the twin, and counting what becomes of its records.

use super::bench::{Bench, Reject};
use super::case::{Case, Load};
use super::dice::Tally;
use super::input::Record;
use super::job::{Mode, Operator, Rule};
use super::plain::{Action, Step, Writer};
use super::schema::Schema;
use super::twin::Twin;
use longshore_tests::Counts;
use std::collections::BTreeMap;

/// What plain SQL made of a case.
pub struct Expected {
    pub rows: Vec<String>,
    /// Each as its file, its number there, a table and an outcome.
    pub rejects: Vec<(String, usize, &'static str, String)>,
    pub counts: Counts,
    pub can_commit: bool,
    pub refused: Option<Refused>,
    pub outcomes: Tally,
}

/// The job cannot go on, and no record is to blame. Longshore's message has these words.
pub struct Refused(pub &'static str);

/// What one load has done so far.
#[derive(Default)]
pub struct Endings {
    /// For each record, a table and what became of it there.
    records: BTreeMap<usize, Vec<(&'static str, String)>>,
    /// The rows that `sync` has deleted.
    pub deleted: u64,
    notes: Vec<&'static str>,
}

impl Endings {
    pub fn note(&mut self, what: &'static str) {
        self.notes.push(what);
    }

    fn add(&mut self, number: usize, table: &'static str, outcome: impl Into<String>) {
        self.records.entry(number).or_default().push((table, outcome.into()));
    }
}

/// One rule's way through all the records of a load.
pub struct Pass<'a, 'b> {
    pub twin: &'a mut Twin<'b>,
    pub schema: &'a Schema,
    pub rule: &'a Rule,
    /// Those that convert, each with its number.
    pub records: Vec<(usize, Writer<'a>)>,
    pub tally: &'a mut Endings,
    late: &'a [&'a Reject],
}

impl Pass<'_, '_> {
    pub fn end(&mut self, number: usize, outcome: &str) {
        self.tally.add(number, self.rule.table, outcome);
    }

    pub fn apply(&mut self, steps: Vec<(usize, Step)>) {
        let steps = steps.into_iter().map(|(number, step)| (number, self.rule.table, step));
        apply(self.twin, steps.collect(), self.late, self.tally);
    }
}

/// Runs each step, unless its record is among the `late` for its table.
fn apply(
    twin: &mut Twin,
    mut steps: Vec<(usize, &'static str, Step)>,
    late: &[&Reject],
    endings: &mut Endings,
) {
    for (number, table, step) in &mut steps {
        if late.iter().any(|it| it.record == *number && it.table == *table) {
            (step.found, step.absent) = (Action::end("deferred"), Action::end("deferred"));
        }
    }
    let outcomes = twin.run(steps.iter().map(|(.., step)| step));
    steps.iter().zip(outcomes).for_each(|(it, outcome)| endings.add(it.0, it.1, outcome));
}

/// Applies every record to the twin, but for the rules by which the `late` ones were rejected.
pub fn expect(bench: &mut Bench, case: &Case, late: &[&Reject]) -> Expected {
    let mut twin = bench.twin(&case.schema);
    let mut expected = Expected {
        rows: Vec::new(),
        rejects: Vec::new(),
        counts: Counts::ZERO,
        can_commit: false,
        refused: None,
        outcomes: Tally::default(),
    };
    let done = case.loads.iter().try_for_each(|load| {
        let late: Vec<_> = late.iter().copied().filter(|it| it.file == load.file).collect();
        expected.count(load, apply_load(&mut twin, &case.schema, load, &late)?);
        load.then.is_none_or(|sql| twin.attempt(sql)).then_some(()).ok_or(Refused("step"))
    });
    let (can_commit, rows) = twin.finish();
    Expected { rows, can_commit, refused: done.err(), ..expected }
}

fn apply_load(
    twin: &mut Twin,
    schema: &Schema,
    load: &Load,
    late: &[&Reject],
) -> Result<Endings, Refused> {
    let (Load { job, input, .. }, mut endings) = (load, Endings::default());
    let (mut good, mut unreadable) = (Vec::new(), Vec::new());
    for (number, record) in (1..).zip(&input.records) {
        let is_copy =
            job.operator == Operator::Load && input.records[..number - 1].contains(record);
        match record {
            Record::Unconvertible(cells) => unreadable.push((number, Some(&cells[..]))),
            Record::Malformed => unreadable.push((number, None)),
            Record::Blank => endings.add(number, "t", "blank"),
            Record::Good(_) if is_copy => endings.add(number, "t", "copy"),
            Record::Good(cells) => good.push((number, &cells[..])),
        }
    }
    unreadable
        .iter()
        .for_each(|(number, _)| endings.add(*number, job.rules[0].table, "unreadable"));
    for rule in job.rules.iter().filter(|rule| rule.mode == Mode::Replace) {
        if !twin.attempt(&format!("DELETE FROM t WHERE {}", rule.scope.unwrap_or("1 = 1"))) {
            return Err(Refused("emptying"));
        }
    }
    let mut put_off = None;
    for rules in job.rules.chunk_by(|a, b| !a.goes_alone() && !b.goes_alone()) {
        let rule = &rules[0];
        if !rule.goes_alone() {
            let steps = good.iter().flat_map(|(number, cells)| {
                rules
                    .iter()
                    .map(|rule| (*number, rule.table, Writer { schema, input, rule, cells }.step()))
            });
            apply(twin, steps.collect(), late, &mut endings);
            continue;
        }
        let writer = |cells| Writer { schema, input, rule, cells };
        let records = good.iter().map(|(number, cells)| (*number, writer(cells))).collect();
        let mut pass = Pass { twin, schema, rule, records, tally: &mut endings, late };
        match rule.mode {
            Mode::Sync => {
                put_off = pass.sync(unreadable.iter().map(|it| it.1.map(writer)).collect())?
            }
            Mode::History => pass.history(),
            _ => pass.replace(),
        }
    }
    if let Some(missing) = put_off {
        let deleted = missing.delete(twin).ok_or(Refused("that the input lacks"))?;
        endings.deleted += deleted;
        endings.notes.extend((deleted > 0).then_some("deletes that wait"));
    }
    Ok(endings)
}

impl Expected {
    fn count(&mut self, load: &Load, Endings { records, deleted, mut notes }: Endings) {
        let (counts, mut outcomes) = (&mut self.counts, Tally::default());
        counts.read += load.input.records.len() as u64;
        counts.deleted += deleted;
        for (number, mut endings) in records {
            let first = endings[0].clone();
            endings.retain(|(_, outcome)| outcome != "untaken");
            endings.extend(endings.is_empty().then_some(first));
            for (table, outcome) in endings {
                outcomes.add(&outcome, 1);
                *match outcome.as_str() {
                    "inserted" | "routed" => &mut counts.inserted,
                    "updated" | "corrected" | "superseded" => &mut counts.updated,
                    "deleted" => &mut counts.deleted,
                    "ignored" | "equal" | "skipped" | "untaken" | "blank" | "copy" => {
                        &mut counts.ignored
                    }
                    _ => {
                        self.rejects.push((load.file.clone(), number, table, outcome));
                        &mut counts.rejected
                    }
                } += 1;
            }
        }
        let Some(rule) = load.job.rules.iter().find(|rule| rule.goes_alone()) else {
            return self.outcomes.merge(&outcomes);
        };
        // These are tallied by loads, since one load may have a hundred records that end alike.
        notes.extend((deleted > 0).then_some(if rule.scope.is_some() {
            "deleted in a scope"
        } else {
            "deleted"
        }));
        for what in outcomes.0.keys().map(String::as_str).chain(notes) {
            self.outcomes.add(format!("{:?}: {what}", rule.mode).to_lowercase(), 1);
        }
    }
}
