//! The host and the file module together.

use super::*;
use longshore_model::source::Fill;
use longshore_plugin_api::Settled;
use std::fs;
use tempfile::tempdir;

fn files(options: serde_json::Value, base: &Path) -> Result<Feed> {
    let context = api::Context::at(base);
    Modules::default().open("file", Placement::Here, &options, &context, &Control::default())?
}

#[test]
fn a_glob_resumes_at_every_byte_once_its_finished_files_are_settled() {
    let dir = tempdir().unwrap();
    let names = ["a.csv", "b.csv", "c.csv"];
    for (name, content) in names.iter().zip(["1\n2\n", "", "3\n4"]) {
        fs::write(dir.path().join(name), content).unwrap();
    }
    let open = || files(json!({ "path": "*.csv" }), dir.path()).unwrap();
    let (mut feed, mut fingerprints) = (open(), Vec::new());
    while fingerprints.len() < names.len() {
        if let Fill::PartEnds { fingerprint } = feed.fill(Duration::ZERO).unwrap() {
            fingerprints.push(fingerprint.unwrap());
        }
        feed.consume(feed.pending().len());
    }

    let (whole, marks) = read_all(&mut open(), 0);
    assert_eq!(whole, "[1\n2\n][][3\n4]");
    for (at, mark) in marks.iter().enumerate() {
        let mut feed = open();
        let finished = whole[..at].matches(']').count();
        for (name, fingerprint) in names.iter().zip(&fingerprints).take(finished) {
            assert_eq!(feed.settle(name, fingerprint).unwrap(), Settled::Same);
        }
        feed.resume(mark).unwrap();
        assert_eq!(read_all(&mut feed, 0).0, whole[at..]);
        let unsettled = [7, 3, 3, 0][finished];
        assert_eq!(feed.progress(), (unsettled, unsettled));
    }
}

#[test]
fn a_file_may_change_from_the_mark_on_and_nowhere_before_it() {
    const BLOCK: usize = 256 << 10;
    let dir = tempdir().unwrap();
    let path = dir.path().join("big.csv");
    let open = || files(json!({ "path": "big.csv" }), dir.path()).unwrap();
    let (original, at) = (vec![b'x'; 3 * BLOCK], BLOCK + 10);
    fs::write(&path, &original).unwrap();
    let mtime = path.metadata().unwrap().modified().unwrap();

    let mut feed = open();
    while feed.pending().len() < original.len() {
        assert_ne!(feed.fill(Duration::ZERO).unwrap(), Fill::End);
    }
    feed.consume(at);
    let mark = feed.mark();
    assert!((1..BLOCK as u64).contains(&mark.offset), "the mark is inside a later block");

    for changed in [0, BLOCK - 1, BLOCK, at - 1, at] {
        let mut content = original.clone();
        content[changed] = b'y';
        fs::write(&path, content).unwrap();
        fs::File::open(&path).unwrap().set_modified(mtime).unwrap();

        let mut feed = open();
        if changed < at {
            assert_fault(feed.resume(&mark), Cause::SourceChanged, "big.csv has changed");
        } else {
            feed.resume(&mark).unwrap();
            assert_eq!(feed.fill(Duration::ZERO).unwrap(), Fill::Data);
            assert!(feed.pending().starts_with(b"yx"));
        }
    }
}

#[test]
fn a_mistaken_option_is_the_jobs_fault() {
    let fault = files(json!({ "pth": "a.csv" }), Path::new("/")).unwrap_err();
    assert_eq!(fault.cause, Cause::Job);
    assert_eq!(
        fault.message,
        "unknown field `pth`, expected one of `path`, `follow`, `settle_seconds`, `whole_lines`, `archive_dir`"
    );
}
