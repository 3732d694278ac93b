//! Which files a path stands for, and what their parts are called.

use std::ffi::OsStr;
use std::os::unix::{ffi::OsStrExt, fs::symlink};
use std::process::Command;

use ErrorKind::{Fatal, InvalidOptions};

use super::*;

fn read(base: impl AsRef<Path>, path: impl AsRef<Path>) -> String {
    open(base, path).and_then(rest).unwrap()
}

#[test]
fn a_glob_is_read_in_name_order_without_dotfiles_or_directories() {
    let dir = folder(&[("b.csv", "2"), ("a.csv", "1"), (".c.csv", "3"), ("d.csv/e.csv", "4")]);
    assert_eq!(read(&dir, "*.csv"), "[a.csv:1][b.csv:2]");
    assert_eq!(read(&dir, ".*.csv"), "[.c.csv:3]");
}

#[test]
fn parts_are_named_from_the_fixed_leading_directory() {
    let dir = folder(&[("in/x/a.csv", "1"), ("in/y/a.csv", "2"), ("in/z/b.csv", ""), ("in/f", "")]);
    assert_eq!(read(&dir, "in/*/a.csv"), "[x/a.csv:1][y/a.csv:2]");
    assert_eq!(read(&dir, "./in/x/?.csv"), "[a.csv:1]");
    assert_eq!(read(dir.path().join("in/x"), "../y/a.csv"), "[a.csv:2]");
    assert_eq!(read("/elsewhere", dir.path().join("in/[xy]/*")), "[x/a.csv:1][y/a.csv:2]");
}

#[test]
fn a_double_star_descends_but_not_into_links_or_hidden_directories() {
    let dir = folder(&[("a.csv", "1"), ("x/y/b.csv", "2"), (".old/c.csv", "3")]);
    symlink(dir.path(), dir.path().join("x/cycle")).unwrap();
    assert_eq!(read(&dir, "**/*.csv"), "[a.csv:1][x/y/b.csv:2]");
    assert_eq!(read(&dir, "x/**"), "[y/b.csv:2]");
}

#[test]
fn glob_characters_in_an_existing_name_or_in_the_base_are_literal() {
    let dir = folder(&[("d[1]/a[1].csv", "1"), ("d[1]/a1.csv", "2"), ("d1/a1.csv", "3")]);
    assert_eq!(read(&dir, "d[1]/a[1].csv"), "[a[1].csv:1]");
    assert_eq!(read(dir.path().join("d[1]"), "a?.csv"), "[a1.csv:2]");
}

#[test]
fn no_match_names_the_absolute_path_that_was_tried() {
    let dir = folder(&[("only/directories.csv/a", "")]);
    for path in ["a.csv", "*.csv", "none/*.csv", "only/*.csv"] {
        assert_error(open(&dir, path), InvalidOptions, dir.path().join(path).to_str().unwrap());
    }
    let here = std::env::current_dir().unwrap().join("*.none");
    assert_error(open("", "*.none"), InvalidOptions, here.to_str().unwrap());
}

#[test]
fn what_is_not_a_file_is_refused_by_name() {
    let dir = folder(&[("in/a.csv", "")]);
    assert!(Command::new("mkfifo").arg(dir.path().join("fifo")).status().unwrap().success());
    assert_error(open(&dir, "in"), InvalidOptions, "in is a directory");
    assert_error(open(&dir, "fifo"), InvalidOptions, "fifo is a pipe");
    assert_error(open(&dir, "a[.csv"), InvalidOptions, "nor a valid glob");
    assert_error(open(&dir, ""), InvalidOptions, "is empty");
}

#[test]
fn a_match_that_cannot_be_loaded_is_never_passed_over() {
    let dir = folder(&[("a.csv", ""), ("a.txt", "")]);
    fs::write(dir.path().join(OsStr::from_bytes(b"caf\xE9.csv")), "").unwrap();
    symlink("nowhere", dir.path().join("b.txt")).unwrap();
    assert_error(open(&dir, "*.csv"), InvalidOptions, "not UTF-8");
    assert_error(open(&dir, "*.txt"), Fatal, "b.txt");
}
