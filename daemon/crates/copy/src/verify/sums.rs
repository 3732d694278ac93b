//! The two readings of a comparison.

use super::canonical::Hasher;
use crate::pairing::Pairing;
use crate::refusals::key_of;
use crate::source::{Reader, Row};
use longshore_model::control::Control;
use longshore_model::fault::Result;
use longshore_model::state::{Compared, Difference, Mismatch};
use std::collections::HashMap;

/// The most sums that one table has.
const SUMS: u64 = 1 << 16;
/// The most values whose hashes the second reading keeps.
const MOST_VALUES: u64 = 2_000_000;
/// The most rows that are named for one table.
const NAMED: usize = 100;

#[derive(Clone, Copy, Default, PartialEq)]
struct Sum {
    rows: u64,
    hashes: u64,
}

/// The rows of one key that the other side has no equal of.
#[derive(Default)]
struct Unmatched {
    /// Each row's place in its reading, and the hashes of its values. The source's come first.
    sides: [Vec<(u64, Vec<u64>)>; 2],
    key: String,
}

/// `readers` are on the source and on the target.
pub fn compare(
    readers: [&mut dyn Reader; 2],
    pairing: &Pairing,
    control: &Control,
) -> Result<Compared> {
    let [source, target] = readers;
    let names: Vec<_> = (0..pairing.places.len()).map(|slot| &*pairing.column(slot).name).collect();
    let name = &pairing.table().name;
    let queries = [
        source.select(&pairing.source, &pairing.source_places())?,
        format!(
            "SELECT {} FROM {}{}",
            target.outputs(name, &names)?.join(", "),
            if pairing.has_heirs { "ONLY " } else { "" },
            target.path(name)
        ),
    ];
    let count = (pairing.source.rows / 16).clamp(1024, SUMS);
    let sum_up = |reader: &mut dyn Reader, side: usize| {
        let mut sums = vec![Sum::default(); count as usize];
        each_row(reader, (&queries, side), pairing, control, &mut |_, (key, whole), _| {
            let sum = &mut sums[(key % count) as usize];
            *sum = Sum { rows: sum.rows + 1, hashes: sum.hashes.wrapping_add(whole) };
        })
        .map(|()| sums)
    };
    let (own, theirs) = std::thread::scope(|scope| {
        if pairing.source.is_bulky {
            return (sum_up(source, 0), sum_up(target, 1));
        }
        let theirs = scope.spawn(|| sum_up(target, 1));
        (sum_up(source, 0), theirs.join().expect("a reading does not panic"))
    });
    let (own, theirs) = (own?, theirs?);
    let rows = |sums: &[Sum]| sums.iter().map(|sum| sum.rows).sum();
    let mut compared = Compared {
        table: name.to_string(),
        source_rows: rows(&own),
        target_rows: rows(&theirs),
        is_equal: own == theirs,
        is_complete: true,
        ..Compared::default()
    };
    if compared.is_equal {
        return Ok(compared);
    }

    let (mut chosen, mut values) = (vec![false; own.len()], 0);
    for (at, (own, theirs)) in own.iter().zip(&theirs).enumerate().filter(|(_, (a, b))| a != b) {
        compared.is_complete &= values < MOST_VALUES;
        chosen[at] = compared.is_complete;
        values += (own.rows + theirs.rows) * (names.len() as u64 + 30);
    }
    let mut unmatched = HashMap::<u64, Unmatched>::new();
    for (side, reader) in [source, target].into_iter().enumerate() {
        let mut place = 0;
        each_row(reader, (&queries, side), pairing, control, &mut |row, (key, _), cells| {
            place += 1;
            if !chosen[(key % count) as usize] {
                return;
            }
            let entry = unmatched
                .entry(key)
                .or_insert_with(|| Unmatched { key: key_of(pairing, row), ..Unmatched::default() });
            match entry.sides[0].iter().position(|it| side == 1 && it.1 == cells) {
                Some(equal) => _ = entry.sides[0].swap_remove(equal),
                // Many equal rows of a table with no key share one sum, so no choice of sums bounds them.
                None if entry.sides[side].len() as u64 * cells.len() as u64 > MOST_VALUES => {
                    compared.is_complete = false
                }
                None => entry.sides[side].push((place, cells.to_vec())),
            }
        })?;
    }
    name_rows(unmatched, &names, &mut compared);
    Ok(compared)
}

type Take<'a> = dyn FnMut(&Row, (u64, u64), &[u64]) + 'a;

fn each_row(
    reader: &mut dyn Reader,
    (queries, side): (&[String; 2], usize),
    pairing: &Pairing,
    control: &Control,
    take: &mut Take,
) -> Result<()> {
    let mut hasher = Hasher::new(pairing, side == 1)?;
    reader.stream(&queries[side], &mut |row| {
        take(row, hasher.hash(row), &hasher.cells);
        control.proceed()
    })
}

fn name_rows(unmatched: HashMap<u64, Unmatched>, names: &[&str], compared: &mut Compared) {
    let mut found = Vec::new();
    for Unmatched { sides: [own, theirs], key } in unmatched.into_values() {
        let mut add = |place: u64, how, columns| found.push((how, place, key.clone(), columns));
        for ((place, own), (_, theirs)) in own.iter().zip(&theirs) {
            let differing = names.iter().zip(own.iter().zip(theirs)).filter(|(_, (a, b))| a != b);
            add(*place, Mismatch::Changed, differing.map(|(name, _)| (*name).to_owned()).collect());
        }
        own.iter()
            .skip(theirs.len())
            .for_each(|(place, _)| add(*place, Mismatch::Missing, Vec::new()));
        theirs
            .iter()
            .skip(own.len())
            .for_each(|(place, _)| add(*place, Mismatch::Extra, Vec::new()));
    }
    found.sort();
    for kind in found.chunk_by(|a, b| a.0 == b.0) {
        *match kind[0].0 {
            Mismatch::Missing => &mut compared.missing,
            Mismatch::Extra => &mut compared.extra,
            Mismatch::Changed => &mut compared.changed,
        } = kind.len() as u64;
        let named = kind.iter().take(NAMED).cloned();
        compared.rows.extend(named.map(|(how, _, key, columns)| Difference { how, key, columns }));
    }
}
