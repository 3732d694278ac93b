//! `check` for a copy: what it would do, with nothing changed.

use super::creation::design;
use super::origin::Origin;
use crate::site::Site;
use longshore_copy::design::Target;
use longshore_copy::pairing::Pairing;
use longshore_database::Database;
use longshore_job::{CopyMode, CopyStep};
use longshore_model::control::Control;
use longshore_model::fault::Result;
use longshore_model::text::keyword;

/// A line or a statement for each table, and one for each thing that would be left out.
pub fn preview(
    site: &Site,
    copy: &CopyStep,
    db: &mut dyn Database,
    control: &Control,
) -> Result<Vec<String>> {
    let (target, mut origin) = (Target::read(db, copy)?, Origin::open(site, copy, 1, control)?);
    let (placements, mode) = (origin.place(db, &target)?, copy.mode.unwrap_or(CopyMode::Insert));
    let mut lines = Vec::from_iter(origin.warning());
    for (table, placement) in
        origin.schema.tables.iter().zip(&placements).filter(|(_, it)| !it.is_new)
    {
        let name = &placement.name;
        Pairing::new(db, (copy, &target), table, name, Some(mode))?;
        lines.push(match copy.mode.is_none() && !db.is_empty(name)? {
            true => format!("{name} has rows, so the copy would need a mode"),
            false => format!("{name} is there, and would be loaded by {}", keyword(mode)),
        });
    }
    let (creations, left_out) = design(&mut origin, &placements, &target)?;
    lines.extend(creations.iter().flat_map(|it| &it.statements).map(|sql| format!("{sql};")));
    lines.extend(left_out.iter().map(|it| format!("left out: {} {}", it.kind, it.name)));
    Ok(lines)
}
