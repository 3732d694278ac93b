//! One large file, which is cut into ranges.

use super::*;

on_servers!(one_large_file_is_shared_in_ranges);

/// Each record has line feeds within quotes, and some lines are empty.
fn write_large_file(site: &Site) {
    let line = |number| {
        let (id, amount) = record(number, 700);
        let blank = if number % 50 == 0 { "\n" } else { "" };
        format!("{id},{amount},\"1,2,\n3,4,{}\n\"\n{blank}", "-".repeat(400))
    };
    site.write(
        "in/large.csv",
        "id,amount,note\n".to_owned() + &(0..3000).map(line).collect::<String>(),
    );
}

fn set_up_large(site: &Site) {
    site.db.exec(KEYED);
    write_large_file(site);
    site.job(&format!("{GLOB}\nformat.ignore_fields = ['note']\ncheckpoint.rows = 250\n{FOLDING}"));
}

fn one_large_file_is_shared_in_ranges(site: Site) {
    set_up_large(&site);
    loader(&site, 3).crash_at("after:acquisition:commit:checkpoint#3");
    let mut lead = loader(&site, 1).stop_at("after:acquisition:commit:range");
    let other = loader(&site, 2).spawn();
    wait_until("the other has read", || {
        shares(&standing(&site)).get(1).is_some_and(|read| *read > 0)
    });

    lead.wake();

    lead.wait().exits(4);
    other.wait().exits(4);
    assert_eq!(Loaded::at(&site), Loaded::alone(&site, set_up_large));
    // The next night knows the file as one delivery, even under another name.
    std::fs::rename(site.path("in/large.csv"), site.path("in/moved.csv")).unwrap();
    assert!(loader(&site, 2).finish().exits(0).report().already_loaded);
}

#[test]
fn a_file_that_changes_after_it_is_cut_is_not_loaded_in_two_versions() {
    let site = postgres();
    set_up_large(&site);
    loader(&site, 1).crash_at("after:acquisition:commit:range");
    let text = std::fs::read_to_string(site.path("in/large.csv")).unwrap();
    site.write("in/large.csv", text.replacen("\n1,1,", "\n1,2,", 1));

    let outcome = site.run();

    assert!(outcome.mentions("has changed") && !outcome.status.success(), "{outcome}");
    assert_eq!(site.db.count("t"), 0);
    site.attempt().arg("--from-start").finish().exits(4);
    assert_eq!(site.db.count("t"), 700);
}

#[test]
fn a_compressed_file_is_read_by_one_loader() {
    let site = postgres();
    site.db.exec(UNKEYED);
    let mut random = fastrand::Rng::with_seed(1);
    let line =
        |id| format!("{id},1,{}\n", String::from_iter((0..999).map(|_| random.alphabetic())));
    site.write("in.csv", "id,amount,note\n".to_owned() + &(0..1500).map(line).collect::<String>());
    site.shell("gzip in.csv").finish().exits(0);
    site.job("source.path = 'in.csv.gz'\nformat.ignore_fields = ['note']");

    let report = loader(&site, 1).finish().exits(0).json();

    assert_eq!(report["loaders"][0]["lanes"], 1);
    assert_eq!(site.db.value("SELECT count(*), count(DISTINCT id) FROM t"), "1500|1500");
}

#[test]
fn ranges_give_what_one_reading_gives_in_every_text_format() {
    let note = "é".repeat(200);
    let lines = |line: &dyn Fn(u64, String) -> String| -> String {
        (0..2000).map(|number| record(number, 700)).map(|(id, amount)| line(id, amount)).collect()
    };
    let csv = lines(&|id, amount| format!("{id};{amount};\"{note}\r\n\"\r\n"));
    let object = |id, amount| format!(r#"{{"id":{id},"amount":"{amount}","note":"{note}"}}"#);
    let wide = format!("\u{feff}id;amount;note\r\n{csv}");
    let cases: [(&str, Vec<u8>); 6] = [
        (
            "format.skip_rows = 2",
            format!("Orders\r\n\r\nid;amount;note\r\n{}", csv.trim_end()).into(),
        ),
        ("", wide.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        (
            "format.trailer = { starts_with = 'TRL', count_field = 2 }",
            format!("id;amount;note\r\n{csv}TRL;2000\r\n").into(),
        ),
        ("format.skip_last_rows = 2", format!("id;amount;note\r\n{csv}").into()),
        ("", lines(&|id, amount| object(id, amount) + "\n").into()),
        (
            "",
            format!("[{}]", lines(&|id, amount| object(id, amount) + ",").trim_end_matches(','))
                .into(),
        ),
    ];
    for (index, (keys, content)) in cases.iter().enumerate() {
        println!("case {index}");
        let set_up = |site: &Site| {
            site.db.exec(KEYED);
            site.write("in.csv", content);
            site.job(&format!("format.ignore_fields = ['note']\n{keys}\n{FOLDING}"));
        };
        let site = postgres();
        set_up(&site);

        let report = loader(&site, 1).finish().exits(4).json();

        assert!(report["loaders"][0]["lanes"].as_u64() > Some(2), "{report}");
        assert_eq!(Loaded::at(&site), Loaded::alone(&site, set_up));
    }
}

#[test]
fn a_large_file_that_has_grown_gives_only_its_new_records() {
    let site = postgres();
    site.db.exec(UNKEYED);
    site.job("format.ignore_fields = ['note']");
    site.write("in.csv", "id,amount,note\n");
    for night in 0..2 {
        let line = |id| format!("{id},1,{}\n", "-".repeat(500));
        site.append("in.csv", (night * 2000..(night + 1) * 2000).map(line).collect::<String>());

        let outcome = loader(&site, 1).finish().exits(0);

        assert!(outcome.json()["loaders"][0]["lanes"].as_u64() > Some(2), "{outcome}");
        assert_eq!(outcome.counts().inserted, 2000);
    }
    assert_eq!(site.db.value("SELECT count(*), count(DISTINCT id) FROM t"), "4000|4000");
}

#[test]
fn one_process_reads_the_first_range_of_a_file_whose_end_is_read() {
    let site = postgres();
    set_up_large(&site);
    let lead = loader(&site, 1).stop_at("after:acquisition:commit:range");
    let other = loader(&site, 2).spawn();
    let open = "SELECT count(*) FROM t_RL WHERE kind = 'lease'";
    wait_until("only the first range is left", || site.db.value(open) == "1");
    other.kill();
    lead.kill();

    site.run().exits(4);

    assert_eq!(Loaded::at(&site), Loaded::alone(&site, set_up_large));
}
