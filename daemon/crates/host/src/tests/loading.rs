//! Finding modules, and refusing what is not one.

use super::*;
use longshore_model::source::Mark;
use longshore_plugin_api::abi::ABI_VERSION;
use longshore_plugin_api::{Restart, Settled};
use std::fs;
use std::mem::offset_of;
use std::path::PathBuf;
use tempfile::tempdir;

/// Cargo builds the file module's library, and puts its folder on the system loader's path.
fn built_library() -> PathBuf {
    match Modules::new(vec![]).find("file").unwrap().origin {
        Origin::Library(path) => path,
        Origin::LinkedIn => panic!("the system loader did not find the library"),
    }
}

#[test]
fn a_given_folder_comes_before_the_system_loaders_path() {
    let dir = tempdir().unwrap();
    let copy = dir.path().canonicalize().unwrap().join("liblongshore_file.so");
    fs::copy(built_library(), &copy).unwrap();

    let modules = Modules::new(vec![dir.path().join("absent"), dir.path().into()]);
    let module = modules.find("file").unwrap();
    assert_eq!((module.origin, module.restart), (Origin::Library(copy), Restart::Seek));
}

#[test]
fn a_broken_library_is_an_error_even_when_the_module_is_bundled() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("liblongshore_file.so");
    let modules = Modules::new(vec![dir.path().into()]);

    fs::write(&path, "not a library").unwrap();
    assert_fault(modules.find("file"), Cause::Job, "liblongshore_file.so");

    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink("nowhere", &path).unwrap();
    assert_fault(modules.find("file"), Cause::Job, "liblongshore_file.so");
}

#[test]
fn the_list_shows_a_library_without_its_symbol_beside_the_working_modules() {
    let dir = tempdir().unwrap();
    fs::copy(built_library(), dir.path().join("liblongshore_renamed.so")).unwrap();
    fs::write(dir.path().join("libother.so"), "").unwrap();

    let search = crate::search::Search { dirs: vec![dir.path().into()] };
    assert_eq!(
        Vec::from_iter(search.names()),
        ["file", "object", "odbc", "pipe", "renamed", "sql"]
    );
    assert_fault(search.find("renamed"), Cause::Job, "longshore_module_renamed");
}

#[test]
fn an_unknown_module_is_answered_with_the_known_ones() {
    let fault = Modules::new(vec![]).find("fiel").unwrap_err();
    assert!(fault.message.starts_with("there is no module `fiel`"), "{fault}");
    assert!(fault.advice().contains("one of: file"), "{}", fault.advice());
}

#[test]
fn a_name_cannot_be_a_path() {
    for name in ["", "../file", "a/b", "file.so", "a\0"] {
        assert_fault(Modules::new(vec![]).find(name), Cause::Job, "is not a module name");
    }
}

#[test]
fn a_module_describes_itself() {
    let module = load(SCRIPT).unwrap();
    assert_eq!(
        [module.name, module.version, module.summary],
        ["script", "1.2.3", "plays a script"]
    );
}

#[test]
fn another_abi_version_is_refused() {
    let newer = Table { abi_version: ABI_VERSION + 1, ..SCRIPT };
    assert_fault(load(newer), Cause::Job, &format!("built for ABI version {}", ABI_VERSION + 1));

    extern "C" fn declines(_: u32) -> *const Table {
        std::ptr::null()
    }
    // SAFETY: the entry function returns null.
    let declined = unsafe { Module::enter("script", declines, Origin::LinkedIn) };
    assert_fault(declined, Cause::Job, "does not support ABI version");
}

#[test]
fn a_table_that_falls_short_of_its_claims_is_refused() {
    let cases = [
        (Table { size: 0, ..SCRIPT }, "impossible size"),
        (Table { size: size_of::<Table>() - 1, ..SCRIPT }, "impossible size"),
        (Table { size: offset_of!(Table, close), ..SCRIPT }, "lacks one of"),
        (Table { read: None, ..SCRIPT }, "lacks one of"),
        (Table { seek: None, ..SCRIPT }, "lacks position or seek"),
        (Table::of::<longshore_file::Files>(), "calls itself `file`"),
    ];
    for (table, words) in cases {
        assert_fault(load(table), Cause::Job, words);
    }
}

#[test]
fn calls_past_the_end_of_a_shorter_table_are_not_made() {
    let older = Table { size: offset_of!(Table, commit), ..SCRIPT };
    let mut feed = open(older, Restart::Seek, "[ab]", 1);
    assert_eq!(feed.settle("part", "print").unwrap(), Settled::Absent);
    assert_eq!(read_all(&mut feed, 0).0, "[ab]");
    feed.commit(&Mark::default(), true).unwrap();
    assert_eq!(HEARD.take(), [""; 0]);
}
