//! PostgreSQL types that only the server can convert.

use longshore_tests::{Backend, Counts, Site};

#[test]
fn enums_arrays_and_other_types_are_cast_by_the_server() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TYPE mood AS ENUM ('sad', 'glad');
         CREATE TABLE t (id integer, mood mood, sizes integer[], span interval, net cidr)",
    );
    site.write(
        "in.csv",
        "id;mood;sizes;span;net\n\
         1;glad;{1,2};90 minutes;10.0.0.0/8\n\
         2;cross;{};;\n\
         3;sad;{1,x};;\n\
         4;;;soon;\n\
         5;\"\";;;\n",
    );
    site.job("");

    let counts = site.run().exits(4).counts();

    assert_eq!(counts, Counts { read: 5, inserted: 2, rejected: 3, ..Counts::ZERO });
    assert_eq!(
        site.db.rows("SELECT * FROM t ORDER BY id"),
        ["1|glad|{1,2}|01:30:00|10.0.0.0/8", "5|NULL|NULL|NULL|NULL"]
    );
    assert_eq!(
        site.db.rows("SELECT record_no, line_no, field FROM t_ET ORDER BY 1"),
        ["2|3|mood", "3|4|sizes", "4|5|span"]
    );
}

#[test]
fn a_domains_constraints_reject_the_records_that_break_them() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE DOMAIN percent AS integer NOT NULL CHECK (VALUE BETWEEN 0 AND 100);
         CREATE DOMAIN code AS varchar(3);
         CREATE TABLE t (id integer, share percent, code code)",
    );
    site.write("in.csv", "id,share,code\n1,100,abc\n2,101,a\n3,,a\n4,half,a\n5,1,abcd\n6,0,\n");
    site.job("");

    site.run().exits(4);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY id"), ["1|100|abc", "6|0|NULL"]);
    assert_eq!(
        site.db.rows("SELECT record_no FROM t_ET UNION ALL SELECT record_no FROM t_UV ORDER BY 1"),
        ["2", "3", "4", "5"]
    );
}

#[test]
fn a_value_that_the_server_casts_is_never_cut_to_fit() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id integer, tags varchar(3)[], flags bit(4))");
    site.write("in.csv", "id,tags,flags\n1,{abc},1010\n2,{abcd},1010\n3,{a},10101\n");
    site.job("");

    let counts = site.run().exits(4).counts();

    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|{abc}|1010"]);
    assert_eq!(counts.rejected, 2);
}

#[test]
fn an_enum_can_be_the_key_of_an_upsert() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(
        "CREATE TYPE mood AS ENUM ('sad', 'glad');
         CREATE TABLE t (mood mood PRIMARY KEY, days integer[])",
    );
    site.write("in.csv", "mood,days\nglad,{1}\nsad,{2}\nglad,{3}\n");
    site.job("apply = [{ mode = 'upsert', set = { days = 'days || :days' } }]");

    site.run().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t ORDER BY mood"), ["sad|{2}", "glad|{1,3}"]);
}
