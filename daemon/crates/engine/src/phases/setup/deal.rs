//! Cutting a run's parts into the lanes that loaders lease.
//!
//! Lanes get smaller towards the end, so that the loaders end together. A part that is much larger than a lane
//! is cut into ranges, unless it is streamed: a stream's delivery says how many of its *first* records are applied.

use crate::reading::messages::Start;
use longshore_database::Database;
use longshore_database::ledger::RunRow;
use longshore_database::ledger::checkpoints::{Progress, Underway};
use longshore_database::ledger::leases::{self, Allotment, Dealt, MOST_LOADERS, Reach};
use longshore_format::Cursor;
use longshore_job::Operator;
use longshore_model::fault::Result;
use longshore_model::lane::LaneId;
use std::collections::{HashMap, HashSet};

/// A lane has this fraction of what is left, within the bounds below.
const FRACTION: u64 = 16;
/// It has no fewer bytes than this, unless the run would then have fewer lanes than that.
const LEAST: (u64, u64) = (2 << 20, 128);
/// It has no more than one loader's part if there were the most loaders, within these many bytes.
const MOST: (u64, u64) = (16 << 20, 256 << 20);
/// Lanes are larger all the same if the run would have far more than this.
const MOST_LANES: u64 = 8000;
/// To begin a part takes about as long as to read this many bytes.
const OPENING: u64 = 16 << 10;
/// No smaller range pays for being read twice.
const LEAST_RANGE: u64 = 256 << 10;

/// Opens the run to other loaders. `checkpoints` are its lanes' so far, and `start` has the parts that are left.
/// A lane that begins at a later part starts from `later`.
pub fn deal(
    db: &mut dyn Database,
    run: &mut RunRow,
    checkpoints: Vec<Progress>,
    (start, later): (&Start, &Cursor),
) -> Result<()> {
    let mut parts = start.chosen.clone().unwrap_or_default();
    let top = parts.first().map(|it| name(it).to_owned());
    let (mut lanes, mut only) = (Vec::new(), None);
    match &checkpoints[..] {
        _ if run.deal().is_some() => lanes = renewed(leases::dealt(db, run, checkpoints)?, &parts),
        [progress] => {
            parts.sort_by_key(|it| Some(name(it)) != progress.cursor.part());
            only = Some(Progress { parts_read: 0, ..progress.clone() });
        }
        _ => lanes = checkpoints.into_iter().map(|it| to_end_of_part(it, &parts)).collect(),
    }
    let dealt: HashSet<_> = lanes.iter().flat_map(|it| &it.allotment.parts).map(name).collect();
    let rest: Vec<_> = parts.iter().filter(|it| !dealt.contains(name(it))).cloned().collect();
    let mut allotments = cut(&rest, run.detail.operator != Operator::Stream);
    allotments.extend((allotments.is_empty() && only.is_some()).then(Allotment::default));
    let mut follows_range = false;
    for allotment in allotments {
        let is_top = allotment.parts.first().map(name) == top.as_deref();
        let cursor = if is_top { &start.cursor } else { later }.clone();
        let progress = Progress { lane: LaneId::at(lanes.len()), cursor, ..Progress::default() };
        let is_open = !std::mem::replace(&mut follows_range, allotment.reach != Reach::End);
        lanes.push(Dealt { progress: only.take().unwrap_or(progress), allotment, is_open });
    }
    run.detail.tables.work_tables().try_for_each(|work| db.expect_mingled_records(work))?;
    leases::deal(db, run, &lanes)
}

/// Gives the lanes their unread parts as they are now. Those that are no longer to be read are left out.
fn renewed(mut lanes: Vec<Dealt>, chosen: &[Underway]) -> Vec<Dealt> {
    let chosen: HashMap<_, _> = chosen.iter().map(|it| (name(it), it)).collect();
    // A range whose end is settled stays as it is, though its part may have been read to the end by now.
    let unsettled = lanes.iter_mut().filter(|it| !matches!(it.allotment.reach, Reach::Record(..)));
    for Dealt { progress, allotment: Allotment { parts, .. }, .. } in unsettled {
        for old in parts.split_off(progress.parts_read.min(parts.len())) {
            let is_inside = progress.cursor.part() == Some(name(&old));
            parts.extend(
                chosen.get(name(&old)).map(|it| (*it).clone()).or(is_inside.then_some(old)),
            );
        }
    }
    lanes
}

/// One of a stream's own lanes keeps only the part that it is in.
fn to_end_of_part(progress: Progress, chosen: &[Underway]) -> Dealt {
    let parts = chosen.iter().filter(|it| Some(name(it)) == progress.cursor.part());
    let allotment = Allotment { parts: parts.cloned().collect(), reach: Reach::End };
    let is_open = progress.cursor.part().is_some();
    Dealt { progress: Progress { parts_read: 0, ..progress }, allotment, is_open }
}

fn cut(parts: &[Underway], has_ranges: bool) -> Vec<Allotment> {
    let weight = |part: &Underway| part.delivery.part.length.min(1 << 50) + OPENING;
    let mut left = parts.iter().map(weight).fold(0, u64::saturating_add);
    let least = LEAST.0.min(left / LEAST.1);
    let most = (left / MOST_LOADERS as u64).clamp(MOST.0, MOST.1).max(left / MOST_LANES);
    let size = |left: u64| (left / FRACTION).clamp(least, most);
    let (mut lanes, mut room) = (Vec::<Allotment>::new(), 0);
    for part in parts {
        let mut rest = weight(part);
        while has_ranges && rest >= 2 * size(left).max(LEAST_RANGE) {
            let bytes = size(left).max(LEAST_RANGE);
            lanes.push(Allotment { parts: vec![part.clone()], reach: Reach::Bytes(bytes) });
            (rest, left, room) = (rest - bytes, left.saturating_sub(bytes), 0);
        }
        match lanes.last_mut().filter(|_| rest <= room) {
            Some(lane) => lane.parts.push(part.clone()),
            None => {
                lanes.push(Allotment { parts: vec![part.clone()], reach: Reach::End });
                // The last range of a part has its lane to itself, since it may never be begun.
                room = if rest < weight(part) { 0 } else { size(left) };
            }
        }
        (left, room) = (left.saturating_sub(rest), room.saturating_sub(rest));
    }
    lanes
}

fn name(part: &Underway) -> &str {
    &part.delivery.part.name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(lengths: impl IntoIterator<Item = u64>) -> Vec<Underway> {
        let part = |(index, length): (usize, u64)| {
            let mut part = Underway::default();
            (part.delivery.part.name, part.delivery.part.length) = (index.to_string(), length);
            part
        };
        lengths.into_iter().enumerate().map(part).collect()
    }

    #[test]
    fn every_part_is_dealt_once_and_in_order_whatever_the_sizes() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (count, bits) = (random.usize(1..300), random.u32(1..64));
            let parts = parts((0..count).map(|_| random.u64(..) >> random.u32(bits..64)));

            let lanes = cut(&parts, true);

            let ended = lanes.iter().filter(|it| it.reach == Reach::End).flat_map(|it| &it.parts);
            assert!(ended.map(name).eq(parts.iter().map(name)));
            for pair in lanes.windows(2).filter(|pair| pair[0].reach != Reach::End) {
                assert!(pair[1].parts.iter().map(name).eq(pair[0].parts.iter().map(name)));
            }
            assert!(lanes.len() < 20_000, "{}", lanes.len());
        }
    }

    #[test]
    fn only_a_large_part_that_is_staged_has_ranges() {
        let lanes = |lengths: &[u64], has_ranges| cut(&parts(lengths.to_vec()), has_ranges).len();

        assert_eq!(lanes(&[100_000], true), 1);
        assert_eq!(lanes(&[1 << 30], false), 1);
        assert!((64..128).contains(&lanes(&[1 << 30], true)));
        assert!((32..128).contains(&lanes(&[100; 1000], true)));
    }
}
