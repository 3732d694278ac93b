//! What a run does with a file, given how it compares with what the job has loaded.
//!
//! `docs/nightly.md` has the same table.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arrival {
    pub likeness: Likeness,
    pub effect: Effect,
    pub has_records: bool,
    /// The targets that the matching delivery filled have since been found empty.
    pub emptied: bool,
    /// The matching delivery was loaded under other rules or variables.
    pub other_rules: bool,
    /// The job names the file without a wildcard.
    pub named: bool,
    /// Some delivery came from its path.
    pub path_seen: bool,
    /// A file that followed it in the glob was loaded, and is there no more.
    pub later_gone: bool,
}

/// How a file compares with the job's deliveries. The first that fits is the one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// It has the content of the latest delivery at its path.
    Same,
    /// It has the content and the modification time of a delivery.
    Moved,
    /// It has the content of some other delivery.
    Copy,
    /// It starts with what was loaded from its path.
    Grown,
    /// It starts with what was loaded from another path.
    Extended,
    /// It and the latest delivery at its path share over half of the records of either one.
    Corrected,
    /// It has other content at a path seen before.
    Replaced,
    New,
}

/// What a job's rules do with a record, which decides what applying it twice does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// They set rows to its values, so a second time does no harm.
    Sets,
    /// They add rows or amounts, so a second time doubles them.
    Adds,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Load,
    /// Load it, and then every later file of the glob again, so that their values still win.
    LoadWithLater,
    /// Load the records that follow those which are loaded.
    LoadRest,
    Skip,
    /// Refuse, and let the operator say.
    Doubt(Doubt),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Emptied,
    OtherRules,
    Copy,
    Extended,
    Corrected,
    LaterGone,
}

impl Likeness {
    /// Whether all of the file's records were loaded before.
    pub fn is_repeat(self) -> bool {
        matches!(self, Self::Same | Self::Moved | Self::Copy)
    }

    /// Whether only its first records were loaded before.
    pub fn is_continuation(self) -> bool {
        matches!(self, Self::Grown | Self::Extended)
    }
}

pub fn judge(arrival: Arrival) -> Verdict {
    use {Effect::*, Likeness::*, Verdict::*};
    let Arrival {
        likeness,
        effect,
        has_records,
        emptied,
        other_rules,
        named,
        path_seen,
        later_gone,
    } = arrival;
    let unless_it_adds = |doubt| if effect == Sets { Load } else { Verdict::Doubt(doubt) };
    match (likeness, effect) {
        (New, _) => Load,
        (Same | Moved, _) if !has_records => Skip,
        _ if !has_records => Load,
        (Same | Moved | Copy | Grown | Extended, _) if emptied => Doubt(self::Doubt::Emptied),
        (Same | Moved | Copy, _) if other_rules && named => unless_it_adds(self::Doubt::OtherRules),
        (Same | Moved, _) => Skip,
        // Older content is back at a known path. That undoes a correction, and is treated as one.
        (Copy | Extended, Sets) if path_seen => LoadWithLater,
        (Copy, _) => unless_it_adds(self::Doubt::Copy),
        (Grown, _) => LoadRest,
        (Extended, _) => unless_it_adds(self::Doubt::Extended),
        (Corrected | Replaced, Sets) if later_gone => Doubt(self::Doubt::LaterGone),
        (Corrected | Replaced, Sets) => LoadWithLater,
        (Corrected, Adds) => Doubt(self::Doubt::Corrected),
        (Replaced, Adds) => Load,
    }
}

#[cfg(test)]
mod tests {
    use super::{Likeness::*, Verdict::*, *};

    const LIKENESSES: [Likeness; 8] =
        [Same, Moved, Copy, Grown, Extended, Corrected, Replaced, New];

    /// The verdicts for a job that sets and for one that adds.
    fn row(likeness: Likeness, change: impl Fn(&mut Arrival)) -> [Verdict; 2] {
        [Effect::Sets, Effect::Adds].map(|effect| {
            let (emptied, other_rules, named, path_seen, later_gone) = Default::default();
            let mut arrival = Arrival {
                likeness,
                effect,
                has_records: true,
                emptied,
                other_rules,
                named,
                path_seen,
                later_gone,
            };
            change(&mut arrival);
            judge(arrival)
        })
    }

    fn every_arrival() -> impl Iterator<Item = Arrival> {
        LIKENESSES.into_iter().flat_map(|likeness| {
            (0..128).map(move |bits| {
                let [sets, has_records, emptied, other_rules, named, path_seen, later_gone] =
                    [0, 1, 2, 3, 4, 5, 6].map(|bit| bits >> bit & 1 == 1);
                let effect = if sets { Effect::Sets } else { Effect::Adds };
                Arrival {
                    likeness,
                    effect,
                    has_records,
                    emptied,
                    other_rules,
                    named,
                    path_seen,
                    later_gone,
                }
            })
        })
    }

    #[test]
    fn a_new_file_is_loaded_whatever_else_holds() {
        every_arrival().filter(|it| it.likeness == New).for_each(|it| assert_eq!(judge(it), Load));
    }

    #[test]
    fn what_filled_a_table_that_is_now_empty_is_in_doubt() {
        for likeness in [Same, Moved, Copy, Grown, Extended] {
            let emptied =
                |it: &mut Arrival| (it.emptied, it.other_rules, it.named) = (true, true, true);
            assert_eq!(row(likeness, emptied), [Doubt(super::Doubt::Emptied); 2]);
        }
    }

    #[test]
    fn other_rules_count_only_for_a_file_that_is_named() {
        for likeness in [Same, Moved, Copy] {
            let named = row(likeness, |it| (it.other_rules, it.named) = (true, true));
            assert_eq!(named, [Load, Doubt(super::Doubt::OtherRules)]);
            assert_eq!(row(likeness, |it| it.other_rules = true), row(likeness, |_| {}));
            assert_eq!(row(likeness, |it| it.named = true), row(likeness, |_| {}));
        }
    }

    #[test]
    fn the_latest_delivery_at_its_path_is_skipped() {
        assert_eq!(row(Same, |_| {}), [Skip, Skip]);
    }

    #[test]
    fn a_moved_file_is_skipped() {
        assert_eq!(row(Moved, |_| {}), [Skip, Skip]);
    }

    #[test]
    fn a_copy_is_loaded_only_where_that_does_no_harm() {
        assert_eq!(row(Copy, |_| {}), [Load, Doubt(super::Doubt::Copy)]);
    }

    #[test]
    fn a_copy_in_the_place_of_a_loaded_file_brings_the_later_ones_along() {
        assert_eq!(row(Copy, |it| it.path_seen = true), [LoadWithLater, Doubt(super::Doubt::Copy)]);
        assert_eq!(
            row(Extended, |it| it.path_seen = true),
            [LoadWithLater, Doubt(super::Doubt::Extended)]
        );
    }

    #[test]
    fn of_a_file_that_grew_the_rest_is_loaded() {
        assert_eq!(row(Grown, |_| {}), [LoadRest, LoadRest]);
        assert_eq!(
            row(Grown, |it| (it.other_rules, it.named) = (true, true)),
            [LoadRest, LoadRest]
        );
    }

    #[test]
    fn a_longer_copy_is_loaded_only_where_that_does_no_harm() {
        assert_eq!(row(Extended, |_| {}), [Load, Doubt(super::Doubt::Extended)]);
    }

    #[test]
    fn a_corrected_file_brings_the_later_ones_along_or_is_in_doubt() {
        let corrected = Doubt(super::Doubt::Corrected);
        assert_eq!(row(Corrected, |_| {}), [LoadWithLater, corrected]);
        let gone = row(Corrected, |it| it.later_gone = true);
        assert_eq!(gone, [Doubt(super::Doubt::LaterGone), corrected]);
    }

    #[test]
    fn other_content_at_a_known_path_is_loaded() {
        assert_eq!(row(Replaced, |it| it.emptied = true), [LoadWithLater, Load]);
        let gone = row(Replaced, |it| it.later_gone = true);
        assert_eq!(gone, [Doubt(super::Doubt::LaterGone), Load]);
    }

    #[test]
    fn a_file_with_no_records_is_never_in_doubt() {
        for arrival in every_arrival().filter(|it| !it.has_records) {
            assert!([Load, Skip].contains(&judge(arrival)), "{arrival:?}");
        }
    }

    #[test]
    fn a_job_that_adds_never_loads_a_record_twice_nor_skips_a_new_one() {
        for arrival in every_arrival().filter(|it| it.effect == Effect::Adds && it.has_records) {
            let allowed = match arrival.likeness {
                New | Replaced => Some(Load),
                Same | Moved => Some(Skip),
                Grown => Some(LoadRest),
                Copy | Extended | Corrected => None,
            };
            let verdict = judge(arrival);
            assert!(matches!(verdict, Doubt(_)) || Some(verdict) == allowed, "{arrival:?}");
        }
    }
}
