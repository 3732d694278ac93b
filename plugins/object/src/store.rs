//! Where a source's objects are.

use crate::cloud::Cloud;
use crate::failure::Outcome;
use crate::object::Object;
use crate::runtime::retrying;
use crate::web::Web;
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub enum Store {
    Cloud(Arc<Cloud>),
    Web(Arc<Web>),
}

impl Store {
    /// Exactly these bytes of exactly this version. The range is not empty.
    pub async fn fetch(&self, object: &Object, range: Range<u64>) -> Outcome<Bytes> {
        match self {
            Self::Cloud(cloud) => retrying(|| cloud.fetch(object, range.clone())).await,
            Self::Web(web) => retrying(|| web.fetch(object, range.clone())).await,
        }
    }
}
