//! The files of a zip, in name order. A name is only ever shown, and never used as a path.

use super::container::{Container, check_type};
use crate::packed::zip_file::{self, Archive, Entry, fault};
use crate::packed::{Choices, Content, Gathered, Member, Outlet, Spool};
use glob::{MatchOptions, Pattern};
use longshore_model::fault::{Fault, Result};
use longshore_model::source::Form;
use longshore_model::text::{abridged, some_of};

pub fn unpack(spool: Spool, name: &str, choices: &Choices, outlet: &mut Outlet) -> Result<()> {
    let mut archive = zip_file::open(spool)?;
    for (path, index) in chosen(&archive, choices.format.member.as_deref())? {
        let (member, entry) = (format!("{name}/{path}"), Entry::open(&mut archive, index));
        let unpacked = entry.and_then(|entry| unpack_file(entry, member, choices, outlet));
        // The reader names a member that has begun.
        unpacked.map_err(|fault| {
            if outlet.is_in_member { fault } else { fault.within(abridged(&path, 200)) }
        })?;
    }
    Ok(())
}

/// Each file's path and index.
fn chosen(archive: &Archive, glob: Option<&str>) -> Result<Vec<(String, usize)>> {
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(fault)?;
        let path =
            entry.name().map_err(fault)?.replace('\\', "/").replace(char::is_control, "\u{fffd}");
        let is_hidden = |name: &str| name.starts_with('.') && !matches!(name, "." | "..");
        let is_litter = path.split('/').any(|name| {
            is_hidden(name) || matches!(name, "__MACOSX" | "Thumbs.db" | "desktop.ini" | "_SUCCESS")
        });
        files.extend((entry.is_file() && !is_litter).then_some((path, index)));
    }
    files.sort();
    let all = some_of(&Vec::from_iter(files.iter().map(|(path, _)| path)));
    if files.is_empty() {
        return Err(Fault::job("the zip has no files").advise("Check the program that writes it."));
    }
    if let Some(glob) = glob {
        let pattern =
            Pattern::new(glob).map_err(|why| Fault::job(format!("format.member: {why}")))?;
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        let fits = |name: &str| name == glob || pattern.matches_with(name, any_case);
        files.retain(|(path, _)| fits(path) || path.rsplit('/').next().is_some_and(fits));
    }
    match files.is_empty() {
        true => Err(Fault::job(format!("no file of the zip matches format.member; it has {all}"))
            .advise("Correct format.member.")),
        false => Ok(files),
    }
}

fn unpack_file(
    mut entry: Entry,
    name: String,
    choices: &Choices,
    outlet: &mut Outlet,
) -> Result<()> {
    const CHOOSE: &str = "Choose the files to load with format.member.";
    let mut block = Vec::new();
    if !entry.read(&mut block)? && !choices.format.allow_empty && choices.format.header {
        return Err(Fault::job("it is empty: it has not even a header")
            .advise("Set format.allow_empty = true if that is usual, or choose other files with format.member."));
    }
    let container = Container::of(&block, true).flatten();
    check_type(&choices.format, container).map_err(|fault| fault.advise(CHOOSE))?;
    let Some(container) = container else {
        outlet.begin(Member { name, form: Form::Bytes, content: Content::File })?;
        outlet.bytes.extend(block);
        while entry.read(&mut outlet.bytes)? {
            outlet.pass_on()?;
        }
        return outlet.end();
    };
    let mut gathered = Gathered::at(0);
    while !block.is_empty() {
        gathered.add(&block)?;
        block.clear();
        entry.read(&mut block)?;
    }
    match container.unpack_table(gathered.take(), &name, choices, outlet)? {
        true => Ok(()),
        false => Err(Fault::job("it is a zip inside a zip").advise("Unpack the outer one first.")),
    }
}
