//! What must hold after each process, and at the end. A message starts with the numbers that its
//! promises have in `docs/guarantees.md`.

use crate::case::{Case, FILES, Source};
use crate::oracle::{Contents, Oracle, TABLES, sorted};
use crate::tables::{Standing, Tables};
use longshore_job::Operator;
use longshore_model::lane::LaneId;
use longshore_model::state::{Counts, JobState, Report};

/// Promise 2, for a process that found the run standing as `before`.
pub fn no_work_is_lost(case: &Case, before: &Standing, after: &Standing, report: Option<&Report>) {
    if case.may_be_diverted() && before.has_successor && !after.has_successor {
        return;
    }
    if let Some(report) = report.filter(|it| it.attempt > before.attempt && !it.already_loaded) {
        assert!(report.resumed_from >= before.kept(), "2: {before:?} was not resumed");
    }
    // Lanes that have been joined have one checkpoint, and only their sum can be compared.
    let mut lanes = before.lanes.iter().zip(&after.lanes);
    assert!(
        after.kept() >= before.kept() && lanes.all(|(was, is)| is >= was),
        "2: a checkpoint went back from {before:?} to {after:?}"
    );
}

/// Promise 2, for what a power cut has left of a journal that had `acknowledged` an append.
pub fn no_event_is_lost(acknowledged: &JobState, found: JobState) {
    // No snapshot holds the effort, so a replay may know less of it.
    let found = JobState { effort: acknowledged.effort, ..found };
    // An append that did not return may be there too. Each has a later time than the last.
    assert!(
        found == *acknowledged || found.updated > acknowledged.updated,
        "2: the journal lost {acknowledged:?}"
    );
}

/// Promises 1, 4 and 5 at any moment. The targets are as some first records leave them, and with an
/// atomic commit as none or all of them do. A stream has applied just what its checkpoints cover.
pub fn the_targets_hold_a_prefix(case: &Case, tables: &Tables, standing: &Standing) {
    let mut oracle = Oracle::new(&case.rules);
    let found = comparable(case, tables.contents());
    if case.operator == Operator::Stream && !standing.is_finished {
        let mut shares = tables.shares();
        if shares.is_empty() {
            shares.push(case.parts.len());
        }
        let mut parts = case.parts.iter();
        for ((lane, read), files) in LaneId::all(shares.len()).zip(&standing.lanes).zip(shares) {
            let share: Vec<_> = parts.by_ref().take(files).flatten().collect();
            let numbered = lane.records().skip(1).zip(&share[..*read as usize]);
            numbered.for_each(|(number, record)| oracle.apply(number, record));
        }
        assert_eq!(found, comparable(case, oracle.contents()), "1, 4: at {standing:?}");
        return assert_eq!(standing.counts, oracle.counts, "1, 3");
    }
    let fits = |oracle: &Oracle| in_order(case, oracle.rows()) == found.rows;
    let mut has_fitted = fits(&oracle);
    for (number, record) in case.records() {
        oracle.apply(number, record);
        has_fitted = has_fitted || (!case.is_atomic && fits(&oracle));
    }
    assert!(has_fitted || fits(&oracle), "4, 5: the targets hold {:?}", found.rows);
}

/// Promises 1, 3 and 7 for a run that has finished. It ends as if one lane had read it undisturbed.
/// `report` is the one on the run, if the last process finished it.
pub fn all_is_loaded_once(case: &Case, tables: &Tables, report: Option<&Report>) {
    let (mut oracle, mut numbers, mut deliveries) = (Oracle::new(&case.rules), 1.., Vec::new());
    for (name, part) in FILES.iter().zip(&case.parts) {
        let earlier = oracle.counts.rejected;
        part.iter().zip(&mut numbers).for_each(|(record, number)| oracle.apply(number, record));
        deliveries.push(format!("{name}|{}|{}", part.len(), oracle.counts.rejected - earlier));
    }
    let standing = tables.standing();
    assert!(standing.is_finished, "1: {standing:?}");
    assert_eq!(comparable(case, tables.contents()), comparable(case, oracle.contents()), "1, 3");
    assert_eq!(tables.rows("SELECT name FROM steps"), ["before", "after"], "1");
    assert_eq!(standing.counts, oracle.counts, "1, 3");
    if let Some(report) = report {
        assert_eq!(Counts { retrieved: 0, ..report.counts }, oracle.counts, "1");
    }
    if case.source == Source::Files {
        let sql = "SELECT detail ->> '$.part.name', detail ->> '$.content.tally.extent.records',
            detail ->> 'rejected' FROM longshore_deliveries ORDER BY 1";
        assert_eq!(tables.rows(sql), deliveries, "1");
    }

    let mut kept = "longshore_deliveries longshore_loads longshore_targets steps".to_owned();
    for (table, rules) in TABLES.iter().zip(case.rules_of_tables()) {
        kept += &match rules > 0 && oracle.counts.rejected > 0 {
            true => format!(" {table} {table}_ET {table}_UV"),
            false => format!(" {table}"),
        };
    }
    let left = tables.rows("SELECT name FROM sqlite_schema WHERE type <> 'index' ORDER BY 1");
    assert_eq!(left.join(" "), kept, "7");
}

fn comparable(case: &Case, contents: Contents) -> Contents {
    Contents { rows: in_order(case, contents.rows), ..contents }
}

/// Rows must be made in the source's order where one lane and one rule make them, and their row ids show
/// it. Others are sorted.
fn in_order(case: &Case, [t, u]: [Vec<String>; 2]) -> [Vec<String>; 2] {
    let [of_t, of_u] = case.rules_of_tables();
    let is_ordered = case.connections == 1 && !case.id_is_row_id();
    [(t, of_t), (u, of_u)]
        .map(|(rows, rules)| if is_ordered && rules == 1 { rows } else { sorted(rows) })
}
