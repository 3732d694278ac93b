//! The names of a new table's columns.

use super::{columns, created, import, import_of, rows};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    a_column_with_no_name_is_named_by_its_place,
    a_repeated_name_gets_a_suffix,
    long_names_are_cut_and_keep_their_columns_in_any_order,
    a_name_that_the_database_keeps_for_itself_is_changed,
    a_late_json_key_with_a_changed_name_finds_its_column,
    renamed_fields_name_the_columns,
);

fn a_column_with_no_name_is_named_by_its_place(site: Site) {
    for (file, expected) in [
        (",a,b\n0,x,y\n", "column_1 bigint, a text, b text"),
        ("\"\";a\n0;x\n", "column_1 bigint, a text"),
        ("a,,b,,\nx,1,y,,\nz,2,w\n", "a text, column_2 bigint, b text"),
        (",column_1\n0,x\n", "column_1_2 bigint, column_1 text"),
    ] {
        let (site, outcome) = created(&site, file, "");
        assert_eq!(columns(&outcome.says("whose name is empty")), expected);
        let once = rows(&site);
        import(&site, file, "--create --again").exits(0);
        assert_eq!(rows(&site).iter().step_by(2).cloned().collect::<Vec<_>>(), once);
    }
}

fn a_repeated_name_gets_a_suffix(site: Site) {
    let (site, outcome) = created(&site, "id,Name,name,name_2,name\n1,a,b,c,d\n", "");
    let expected = "id bigint, name text, name_3 text, name_2 text, name_4 text";
    assert_eq!(
        columns(&outcome.says("the column name_3 is for a field whose name is empty or repeated")),
        expected
    );
    import(&site, "id,Name,name,name_2,name\n2,e,f,g,h\n", "--create").exits(0);
    assert_eq!(rows(&site), ["1|a|b|c|d", "2|e|f|g|h"]);
}

fn long_names_are_cut_and_keep_their_columns_in_any_order(site: Site) {
    let start = "é".repeat(130);
    let (one, two, other) =
        (format!("{start} at home?"), format!("{start} at work?"), "x".repeat(140));
    let (site, outcome) = created(&site, &format!("{one};{two};{other}\na;b;c\n"), "");
    assert_eq!(outcome.mentions("too long"), site.db.backend() != Backend::Sqlite);

    import(&site, &format!("{other};{two};{one}\nf;e;d\n"), "--create").exits(0);
    import(&site, &format!("{two}\nh\n"), "--name other").exits(0);

    assert_eq!(rows(&site), ["NULL|h|NULL", "a|b|c", "d|e|f"]);
}

fn a_name_that_the_database_keeps_for_itself_is_changed(site: Site) {
    let flags = "--key xmin --mode upsert";
    let (site, outcome) = created(&site, "xmin,XMAX,rowid\n1,2,3\n", flags);
    let mark = site.db.pick("", "_", "");
    assert_eq!(columns(&outcome), format!("xmin{mark} bigint, xmax{mark} bigint, rowid bigint"));
    import(&site, "xmin,XMAX,rowid\n1,5,3\n6,7,3\n", &format!("--create {flags}")).exits(0);
    assert_eq!(rows(&site), ["1|5|3", "6|7|3"]);
}

fn a_late_json_key_with_a_changed_name_finds_its_column(site: Site) {
    let late = format!("{{\"id\":2,\"xmin\":3,\"{}\":4}}\n", "k".repeat(140));
    site.write("in.jsonl", "{\"id\":1}\n".repeat(1200) + &late);
    import_of(&site, "in.jsonl", "--create").finish().exits(0);
    assert_eq!(rows(&site).last().unwrap(), "2|3|4");
}

fn renamed_fields_name_the_columns(site: Site) {
    let flags =
        "--rename 'Cust No=customer_id' --rename column_1=n --rename a_2=b --key customer_id";
    let (_, outcome) = created(&site, ",Cust No,a,a\n0,7,x,y\n", flags);
    assert_eq!(columns(&outcome), "n bigint, customer_id bigint, a text, b text");
    import(&site, "a,b\nx,y\n", "--create --rename c=d").exits(8).says("no field \"c\"");
    import(&site, "a,b\nx,y\n", "--create --rename a=B").exits(8).says("comes twice");
}
