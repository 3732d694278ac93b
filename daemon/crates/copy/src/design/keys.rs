//! Changing the types of columns, so that the target can have their keys and their rows.

use super::target::Target;
use crate::schema::{Role, Table, Ty};
use longshore_job::Flavor;

/// What a row of MySQL's has room for, beside its long values.
const ROW_BYTES: u32 = 64_000;

/// `tables` have been surveyed.
pub fn fit(tables: &mut [Table], target: &Target) {
    for table in tables.iter_mut() {
        bound_keys(table, target);
    }
    // A parent's column may itself follow another.
    for _ in 0..tables.len().min(8) {
        (0..tables.len()).for_each(|child| follow_parents(tables, child, target));
    }
    for table in tables {
        let undecided = table.columns.iter_mut().filter(|it| it.ty == Ty::Unsigned);
        undecided.filter(|_| !target.is_alike()).for_each(|it| it.ty = Ty::Integer(8));
        if target.flavor == Flavor::Mysql && !target.is_alike() {
            narrow_row(table);
        }
    }
}

/// The most characters that the texts of one key may have together.
pub fn room_in_key(flavor: Flavor) -> Option<u32> {
    match flavor {
        Flavor::Mysql => Some(768),
        Flavor::Mssql => Some(450),
        Flavor::Sqlite | Flavor::Postgres => None,
    }
}

/// The length of a text or binary type. The outer `None` is for any other type.
fn length(ty: Ty) -> Option<Option<u32>> {
    match ty {
        Ty::Text(length) | Ty::Bytes(length) => Some(length),
        Ty::Padded(length) => Some(Some(length)),
        Ty::Uuid => Some(Some(36)),
        Ty::Any | Ty::Duration(_) => Some(None),
        _ => None,
    }
}

/// Gives the long columns of each unique key equal shares of the room that the others leave.
fn bound_keys(table: &mut Table, target: &Target) {
    let Some(room) = room_in_key(target.flavor) else { return };
    let is_bound = |role| role == Role::Primary || (role == Role::Unique && !target.is_alike());
    for key in table.indexes.iter().filter(|it| is_bound(it.role)).map(|it| it.places()) {
        let taken =
            |at: &usize| length(table.columns[*at].ty).unwrap_or(Some(8)).unwrap_or(room + 1);
        // SQL Server has had this very key, and counts a `varchar` in single bytes.
        let has_limit = |at: &usize| length(table.columns[*at].ty) != Some(None);
        let is_proven =
            target.flavor == Flavor::Mssql && target.is_alike() && key.iter().all(has_limit);
        if is_proven || key.iter().map(taken).sum::<u32>() <= room {
            continue;
        }
        let (long, short): (Vec<usize>, Vec<_>) =
            key.iter().partition(|at| taken(at) > room / key.len() as u32);
        let share = (room - short.iter().map(taken).sum::<u32>()) / long.len() as u32;
        for at in long {
            let ty = &mut table.columns[at].ty;
            let most = Some(length(*ty).flatten().map_or(share, |own| own.min(share)));
            *ty = if matches!(ty, Ty::Bytes(_)) { Ty::Bytes(most) } else { Ty::Text(most) };
        }
    }
}

/// MySQL and SQL Server want a foreign key's columns to have the types of their parents.
fn follow_parents(tables: &mut [Table], child: usize, target: &Target) {
    let is_strict = room_in_key(target.flavor).is_some();
    let family = |ty| match ty {
        Ty::Integer(_) | Ty::Unsigned | Ty::Decimal(Some((_, 0))) => Some(0),
        Ty::Text(_) | Ty::Padded(_) => Some(1),
        Ty::Bytes(_) => Some(2),
        _ => None,
    };
    for link in tables[child].links.clone().iter().filter(|_| !target.is_alike()) {
        let Some(parent) = tables.iter().position(|it| it.name == link.parent) else { continue };
        for (own, other) in
            link.columns.iter().zip(link.parent_places(&tables[parent]).unwrap_or_default())
        {
            let (theirs, own) =
                (tables[parent].columns[other].ty, &mut tables[child].columns[*own].ty);
            let is_akin = family(*own).is_some() && family(*own) == family(theirs);
            if *own == Ty::Any || (is_akin && (is_strict || *own == Ty::Unsigned)) {
                *own = theirs;
            }
        }
    }
}

/// Makes long texts of the widest columns that no key has, until a row fits.
fn narrow_row(table: &mut Table) {
    let bytes =
        |ty| length(ty).flatten().map_or(32, |length| length.saturating_mul(4).min(ROW_BYTES));
    let keys = table.indexes.iter().filter(|it| it.role != Role::Plain).flat_map(|it| it.places());
    let keyed: Vec<_> = keys.chain(table.links.iter().flat_map(|it| it.columns.clone())).collect();
    while table.columns.iter().map(|it| bytes(it.ty)).sum::<u32>() >= ROW_BYTES {
        let free = table.columns.iter_mut().enumerate().filter(|(at, it)| {
            !keyed.contains(at)
                && matches!(it.ty, Ty::Text(Some(_)) | Ty::Bytes(Some(_)) | Ty::Padded(_))
        });
        let Some((_, widest)) = free.max_by_key(|(_, it)| bytes(it.ty)) else { return };
        widest.ty =
            if matches!(widest.ty, Ty::Bytes(_)) { Ty::Bytes(None) } else { Ty::Text(None) };
    }
}
