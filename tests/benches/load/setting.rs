//! What the command line asks for, and what all the cases share.

use longshore_tests::bench::{Input, Shape, Store};
use longshore_tests::{Backend, Cluster, MysqlServer, Site};
use std::sync::{Arc, OnceLock};

pub struct Setting {
    pub rows: u64,
    pub turns: u64,
    pub backends: Vec<Backend>,
    pub peers: bool,
    pub limits: bool,
    pub store: Store,
    pub cluster: Arc<Cluster>,
    pub mysql: OnceLock<Arc<MysqlServer>>,
}

impl Setting {
    pub fn input(&self, shape: Shape) -> Input {
        self.store.input(shape, 1..=self.rows)
    }

    /// With a database that has no table.
    pub fn site(&self, backend: Backend) -> Site {
        match backend {
            Backend::Postgres => Site::on(&self.cluster),
            Backend::Mysql => Site::on_mysql(self.mysql.get_or_init(MysqlServer::durable)),
            _ => Site::new(backend),
        }
    }

    /// With the input's table, empty.
    pub fn site_for(&self, backend: Backend, input: &Input) -> Site {
        let site = self.site(backend);
        site.db.exec(&input.table());
        site
    }
}
