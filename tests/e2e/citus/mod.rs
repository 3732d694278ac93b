//! Citus as a target. These need the cluster that `LONGSHORE_TEST_CITUS_URL` names.

/// Makes a test of each `fn NAME(site: Site)`.
macro_rules! on_citus {
    ($($name:ident),+ $(,)?) => {
        mod on_cluster {$(
            #[test]
            #[ignore = "needs LONGSHORE_TEST_CITUS_URL"]
            fn $name() {
                super::$name(longshore_tests::Site::on_citus());
            }
        )+}
    };
}

mod parity;
