//! What the table holds before a load.

use crate::setting::Setting;
use longshore_tests::bench::Input;
use longshore_tests::{Backend, Site};
use std::ops::Range;

/// Beside the primary key, in the table that is replaced.
pub const INDEXED: [&str; 2] = ["name", "at"];

/// All but the first are for PostgreSQL.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Empty,
    /// As many rows as the input has, with lower keys.
    Populated,
    /// The same with two more indexes. The load replaces the rows.
    Indexed,
    /// Every second key of the input, with other values. The load is an upsert.
    HalfTheKeys,
}

impl Start {
    /// A site for [`copy_of`] to copy, unless the table starts empty.
    pub fn original(self, setting: &Setting, input: &Input) -> Option<Site> {
        let keys = match self {
            Self::Empty => return None,
            Self::Populated | Self::Indexed => format!("1 - {}, 0", input.rows()),
            Self::HalfTheKeys => format!("1, {}, 2", input.rows()),
        };
        let site = setting.site(Backend::Postgres);
        site.db.exec(&format!(
            "{}; INSERT INTO t SELECT id, 0, 'old ' || abs(id) % 100000, 12345.67, '1999-01-01', \
             timestamp '1999-01-01' + id * interval '1 s', '{}' FROM generate_series({keys}) id; \
             ALTER TABLE t ADD PRIMARY KEY (id)",
            input.table().replace(" PRIMARY KEY", ""),
            "o".repeat(60)
        ));
        for column in self.indexed() {
            site.db.exec(&format!("CREATE INDEX ON t ({column})"));
        }
        site.db.exec("VACUUM ANALYZE t");
        Some(site)
    }

    pub fn indexed(self) -> &'static [&'static str] {
        if self == Self::Indexed { &INDEXED } else { &[] }
    }

    /// The keys that are not the input's, and are still there after the load.
    pub fn kept(self, input: &Input) -> Range<i64> {
        if self == Self::Populated { 1 - input.rows().cast_signed()..1 } else { 0..0 }
    }
}

pub fn copy_of(setting: &Setting, original: &Site) -> Site {
    let (site, mut session) = (setting.site(Backend::Postgres), original.db.session());
    // From version 15 on, a copy would by default go through the write-ahead log.
    let version: u32 = session.rows("SHOW server_version_num")[0].parse().unwrap();
    let strategy = if version >= 150_000 { "STRATEGY FILE_COPY" } else { "" };
    let (name, template) = (site.db.name(), original.db.name());
    session.exec(&format!("DROP DATABASE {name}"));
    session.exec(&format!("CREATE DATABASE {name} TEMPLATE {template} {strategy}"));
    site
}
