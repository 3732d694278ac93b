//! What an attempt does, given what the journal and the database each say.
//!
//! The two cannot commit together. The database commits with the data, so where they differ it is
//! the journal that gets corrected.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Situation {
    pub journal: Journalled,
    /// About the journal's open run or, if it has none, about the job's.
    pub database: Recorded,
    /// The job names the database that the journal's open run began in.
    pub same_database: bool,
    pub from_start: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Journalled {
    NoOpenRun,
    OpenRun,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    Nothing,
    Open {
        tables: OwnTables,
        lanes: Lanes,
        /// Some record was converted and staged, on any lane.
        accepted: bool,
        /// Some record's effect on a target was committed, on any lane.
        applied: bool,
    },
    Applied,
    Finished,
    Released,
    /// Released with part of it committed; the targets stay locked.
    Restoration,
}

/// How many lanes the run has, and for how many of them its log table has a checkpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lanes {
    pub count: usize,
    pub checkpointed: usize,
}

/// Which of the run's work, error and log tables are still there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnTables {
    All,
    Some,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Begin,
    /// Each lane goes on from its checkpoint in the log table, be that ahead of the journal or behind.
    Resume,
    /// Keep the run, throw away what it staged, and read the source from its start.
    StartOver,
    CleanUp,
    /// Journal the outcome that the database holds, then decide again.
    JournalFinished,
    JournalReleased,
    /// The journal's run is not in this database; the operator has to say what that means.
    PauseUnknown,
    RefuseOtherDatabase,
    RefuseRestoration,
    RefuseTablesMissing,
    /// Starting over would apply records twice.
    RefusePartApplied,
}

pub fn decide(Situation { journal, database, same_database, from_start }: Situation) -> Decision {
    use {Decision::*, Journalled::*};
    match (journal, database) {
        (NoOpenRun, Recorded::Nothing | Recorded::Finished | Recorded::Released) => Begin,
        (NoOpenRun, Recorded::Restoration) => RefuseRestoration,
        (OpenRun, Recorded::Nothing) if !same_database => RefuseOtherDatabase,
        (OpenRun, Recorded::Nothing) if from_start => JournalReleased,
        (OpenRun, Recorded::Nothing) => PauseUnknown,
        (OpenRun, Recorded::Finished) => JournalFinished,
        (OpenRun, Recorded::Released | Recorded::Restoration) => JournalReleased,
        (_, Recorded::Applied) if from_start => RefusePartApplied,
        (_, Recorded::Applied) => CleanUp,
        (_, Recorded::Open { tables, lanes, accepted, applied }) => {
            // A lane with no checkpoint has lost its place, whatever the other lanes know.
            let is_whole = tables == OwnTables::All && lanes.checkpointed == lanes.count;
            let is_damaged = !is_whole && tables != OwnTables::None;
            match () {
                () if is_damaged && (applied || !from_start) => RefuseTablesMissing,
                () if is_whole && !from_start && (accepted || applied) => Resume,
                () if applied => RefusePartApplied,
                () => StartOver,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Decision::*, *};

    fn every_situation() -> Vec<Situation> {
        let mut recorded = vec![
            Recorded::Nothing,
            Recorded::Applied,
            Recorded::Finished,
            Recorded::Released,
            Recorded::Restoration,
        ];
        let pairs = [(false, false), (false, true), (true, false), (true, true)];
        for tables in [OwnTables::All, OwnTables::Some, OwnTables::None] {
            for (count, checkpointed) in [(1, 0), (1, 1), (3, 0), (3, 2), (3, 3)] {
                let lanes = Lanes { count, checkpointed };
                let open =
                    |(accepted, applied)| Recorded::Open { tables, lanes, accepted, applied };
                recorded.extend(pairs.map(open));
            }
        }
        let mut all = Vec::new();
        for journal in [Journalled::NoOpenRun, Journalled::OpenRun] {
            for &database in &recorded {
                all.extend(pairs.map(|(same_database, from_start)| Situation {
                    journal,
                    database,
                    same_database,
                    from_start,
                }));
            }
        }
        all
    }

    #[test]
    fn nothing_that_was_applied_is_ever_read_again() {
        for situation in every_situation() {
            if let Recorded::Applied | Recorded::Open { applied: true, .. } = situation.database {
                let decision = decide(situation);
                let safe = [Resume, CleanUp, RefusePartApplied, RefuseTablesMissing];
                assert!(safe.contains(&decision), "{situation:?} gives {decision:?}");
            }
        }
    }

    #[test]
    fn staged_work_is_resumed_exactly_when_it_is_whole_and_wanted() {
        for situation in every_situation() {
            let whole = matches!(situation.database,
                Recorded::Open { tables: OwnTables::All, lanes, accepted, applied }
                    if lanes.checkpointed == lanes.count && (accepted || applied));
            assert_eq!(
                decide(situation) == Resume,
                whole && !situation.from_start,
                "{situation:?}"
            );
        }
    }

    #[test]
    fn a_run_that_the_database_holds_needs_no_journal() {
        for situation in every_situation() {
            if let Recorded::Open { .. } | Recorded::Applied = situation.database {
                let bare = Situation { journal: Journalled::NoOpenRun, ..situation };
                assert_eq!(decide(situation), decide(bare), "{situation:?}");
            }
        }
    }

    #[test]
    fn a_new_run_begins_only_when_neither_side_has_an_open_one() {
        for situation in every_situation() {
            let free = [Recorded::Nothing, Recorded::Finished, Recorded::Released];
            let idle =
                situation.journal == Journalled::NoOpenRun && free.contains(&situation.database);
            assert_eq!(decide(situation) == Begin, idle, "{situation:?}");
        }
    }

    #[test]
    fn a_run_lost_by_its_database_is_given_up_only_on_request() {
        let lost = |same_database, from_start| {
            let (journal, database) = (Journalled::OpenRun, Recorded::Nothing);
            decide(Situation { journal, database, same_database, from_start })
        };
        assert_eq!(lost(true, false), PauseUnknown);
        assert_eq!(lost(true, true), JournalReleased);
        assert_eq!([lost(false, false), lost(false, true)], [RefuseOtherDatabase; 2]);
    }

    #[test]
    fn what_is_left_of_a_run_is_kept_unless_the_operator_starts_over() {
        for situation in every_situation() {
            if let Recorded::Open { tables, lanes, .. } = situation.database
                && (tables == OwnTables::Some
                    || (tables == OwnTables::All && lanes.checkpointed < lanes.count))
                && !situation.from_start
            {
                assert_eq!(decide(situation), RefuseTablesMissing, "{situation:?}");
            }
        }
    }
}
