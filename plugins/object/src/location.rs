//! What a URL names. The service's limits are checked by this same reading of it.

use reqwest::Url;
use std::fmt;

#[derive(Clone)]
pub enum Location {
    /// A key or a glob, taken as it is written: `%`, `?` and `#` have no meaning of a URL's.
    InBucket(Bucket, String),
    Web(Page),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Bucket {
    pub(crate) provider: Provider,
    pub(crate) name: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Provider {
    Amazon,
    Google,
    Azure,
}

/// An HTTPS URL. It is shown without its login and its query.
#[derive(Clone)]
pub struct Page(pub(crate) Url);

/// Whether this is the module for a path. It is for `http://` too, in order to say why not.
pub fn is_url(path: &str) -> bool {
    let scheme = path.split_once("://").unwrap_or_default().0.to_ascii_lowercase();
    Provider::of(&scheme).is_some() || scheme == "https" || scheme == "http"
}

/// Whether a URL's parameter of this name is a signature.
fn signs(name: &str) -> bool {
    let names = ["x-amz-signature", "x-goog-signature", "signature", "sig"];
    names.iter().any(|it| name.eq_ignore_ascii_case(it))
}

impl Provider {
    fn of(scheme: &str) -> Option<Self> {
        [Self::Amazon, Self::Google, Self::Azure].into_iter().find(|it| it.scheme() == scheme)
    }

    fn scheme(self) -> &'static str {
        match self {
            Self::Amazon => "s3",
            Self::Google => "gs",
            Self::Azure => "az",
        }
    }
}

impl Location {
    /// No message quotes the URL.
    pub fn parse(url: &str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let provider = match &*scheme.to_ascii_lowercase() {
            "https" => {
                let url = Url::parse(url).map_err(|why| format!("this is no valid URL: {why}"))?;
                return Ok(Self::Web(Page(url)));
            }
            "http" => return Err("http:// can be read and changed on its way; use https://".into()),
            scheme => Provider::of(scheme)
                .ok_or("this is a URL that starts with s3://, gs://, az:// or https://")?,
        };
        let (name, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '$')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "$-._".contains(c));
        if !is_name {
            return Err(format!(
                "write {scheme}://BUCKET/KEY, with only letters, digits, dots, hyphens and \
                 underscores in the bucket's name"
            ));
        }
        // A server or a proxy may resolve these, and so leave the folder that the key starts in.
        let mut names = key.strip_suffix('/').unwrap_or(key).split(['/', '\\']);
        let is_odd =
            |name: &str| matches!(name, "" | "." | "..") || name.contains(char::is_control);
        if !key.is_empty() && names.any(is_odd) {
            return Err(
                "a key cannot have `//`, a folder `.` or `..`, or a control character".into()
            );
        }
        if key.split(['?', '&']).skip(1).any(|it| it.split_once('=').is_some_and(|it| signs(it.0)))
        {
            return Err("a signed URL starts with https://".into());
        }
        Ok(Self::InBucket(Bucket { provider, name: name.to_owned() }, key.to_owned()))
    }

    /// Whether all that this can match lies in `folder`, which is a bucket or a folder of one.
    pub fn is_within(&self, folder: &Self) -> bool {
        let (Self::InBucket(bucket, key), Self::InBucket(its_bucket, folder)) = (self, folder)
        else {
            return false;
        };
        let folder = folder.trim_end_matches('/');
        let rest = key.strip_prefix(folder).filter(|_| !folder.contains(['*', '?', '[']));
        bucket == its_bucket
            && rest
                .is_some_and(|rest| folder.is_empty() || rest.is_empty() || rest.starts_with('/'))
    }
}

impl Page {
    /// Whether the query may choose the content, as `?day=2` does and a signature does not.
    pub fn depends_on_query(&self) -> bool {
        self.0.query().is_some() && !self.0.query_pairs().any(|(name, _)| signs(&name))
    }

    /// The host and the port.
    pub fn server(&self) -> (&str, u16) {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        (host, self.0.port_or_known_default().unwrap_or_default())
    }
}

/// It ends with a slash.
impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}/", self.provider.scheme(), self.name)
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.origin().ascii_serialization(), self.0.path())
    }
}

/// The URL without its secrets.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InBucket(bucket, key) => write!(f, "{bucket}{key}"),
            Self::Web(page) => page.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_shown_without_its_login_and_query() {
        let shown = |url| Location::parse(url).unwrap().to_string();
        assert_eq!(shown("HTTPS://u:p@Host.test:443/a/b.csv?sig=x#y"), "https://host.test/a/b.csv");
        assert_eq!(shown("S3://b/100% ?#.csv"), "s3://b/100% ?#.csv");
    }

    #[test]
    fn a_folder_holds_only_what_is_below_it() {
        let is_within = |url, folder| {
            Location::parse(url).is_ok_and(|it| it.is_within(&Location::parse(folder).unwrap()))
        };
        for folder in ["s3://b", "s3://b/", "s3://b/in", "s3://b/in/"] {
            assert!(is_within("s3://b/in/*.csv", folder), "{folder}");
        }
        let outside = ["b/inner/a", "b/in*/a", "b/in/../a", "b/in/..\\a", "b2/in/a", "b/*/a"];
        for url in outside.map(|it| format!("s3://{it}")) {
            let folder = Location::parse("s3://b/in").unwrap();
            assert!(!Location::parse(&url).is_ok_and(|it| it.is_within(&folder)), "{url}");
        }
        assert!(!is_within("gs://b/in/a", "s3://b/in"));
    }
}
