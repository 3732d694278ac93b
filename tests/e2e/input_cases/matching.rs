//! Fields whose names are not quite those of their columns.

use super::{import, import_of, rows};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    a_name_matches_however_it_parts_its_words,
    a_name_that_could_mean_two_columns_or_another_is_refused,
    a_column_that_is_lost_is_missed_under_any_spelling,
    rename_holds_for_every_format,
    renamed_fields_may_change_places_and_have_keys_of_their_own,
);

const CUSTOMERS: &str = "CREATE TABLE t (customer_id integer, net_eur integer)";

fn a_name_matches_however_it_parts_its_words(site: Site) {
    site.db.exec(CUSTOMERS);
    site.write("1.csv", "Report\n\nCustomer ID;Net (EUR)\n1;1\n");
    site.write("2.csv", "netEur,customerId\n2,2\n");
    site.write("3.csv", "CUSTOMER-ID,net.eur\n3,3\n");
    site.write("4.jsonl", "{\"customerId\":4,\"NetEur\":4}\n");
    import_of(&site, "'*.csv'", "").finish().exits(0);
    import_of(&site, "4.jsonl", "").finish().exits(0);
    assert_eq!(rows(&site), ["1|1", "2|2", "3|3", "4|4"]);
}

fn a_name_that_could_mean_two_columns_or_another_is_refused(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, a_b integer, ab integer, growth integer, q12 integer, x_y integer)");
    for header in ["id,A B,growth", "id,growth %,ab", "id,q1_2,ab", "id,x y,x-y", "id,x_y,X Y"] {
        import(&site, &format!("{header}\n1,2,3\n"), "")
            .exits(8)
            .says("matches no column")
            .says("format.rename");
    }
}

fn a_column_that_is_lost_is_missed_under_any_spelling(site: Site) {
    site.db.exec(CUSTOMERS);
    import(&site, "Customer ID,Net EUR\n1,1\n", "").exits(0);
    import(&site, "customerId\n2\n", "").exits(8).says("lacks net_eur");
    import(&site, "customerId\n2\n", "--set apply.missing_columns=default").exits(0);
    assert_eq!(rows(&site), ["1|1", "2|NULL"]);
}

fn rename_holds_for_every_format(site: Site) {
    site.db.exec(CUSTOMERS);
    let flags = "--rename 'Cust No=customer_id' --rename sum=net_eur";
    import(&site, "Export\nCUST NO|sum\n1|1\n", flags).exits(0);
    import(&site, "Cust Nosum\n2      2\n", &format!("{flags} --widths 7,3")).exits(0);
    let late = "{\"Cust No\":3}\n".repeat(1200) + "{\"Cust No\":4,\"sum\":4}\n";
    import(&site, &late, &format!("{flags} --type jsonl")).exits(0);
    let origin = site.another();
    origin.db.exec("CREATE TABLE s (\"Cust No\" integer PRIMARY KEY, n numeric(4,1)); INSERT INTO s VALUES (5, 4.5)");
    site.job(&format!(
        "source = {{ module = 'sql', url = '{}', table = 's' }}\n\
         format = {{ round = true, rename = {{ 'Cust No' = 'customer_id', n = 'net_eur' }} }}",
        origin.db.url()
    ));
    site.run().exits(0);

    let mut found = rows(&site);
    found.dedup();
    assert_eq!(found, ["1|1", "2|2", "3|NULL", "4|4", "5|5"]);
    import(&site, "customer_id\n6\n", "--rename nope=nowhere").exits(8).says("no field \"nope\"");
}

fn renamed_fields_may_change_places_and_have_keys_of_their_own(site: Site) {
    site.db.exec("CREATE TABLE t (a integer, b integer, c integer)");
    site.write("in.csv", "a,b\n0,1\n2,0\n");
    site.job("format = { rename = { a = 'b', b = 'a' }, field.a.null = ['0'] }\napply = [{ values.c = ':a + 10' }]");
    site.run().exits(0);
    assert_eq!(rows(&site), ["1|0|11", "NULL|2|NULL"]);
}
