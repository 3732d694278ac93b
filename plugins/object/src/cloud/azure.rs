//! Logging in to Azure Blob Storage, by the variables and the file that the Azure command line reads.

use super::login::{Login, no_retries};
use super::settings::{self, Section, endpoint, label, place, printable, variable};
use crate::failure::{Failure, Outcome};
use crate::transport::{self, Transport};
use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

/// The settings of `az storage`. Each is a key in `[storage]`, and a variable `AZURE_STORAGE_…`.
const SETTINGS: [(&str, Key); 4] = [
    ("account", Key::AccountName),
    ("key", Key::AccessKey),
    ("sas_token", Key::SasKey),
    ("service_endpoint", Key::Endpoint),
];

pub fn log_in(container: &str, is_anonymous: bool) -> Outcome<(Login, Transport)> {
    let transport = Transport::new(transport::client(None)?)?;
    let folder = place("AZURE_CONFIG_DIR", ".azure");
    let file = settings::sections(folder.as_ref().map(|it| it.join("config")).as_deref())?;
    let in_file = |name: &str| file.get("storage")?.get(name).cloned();
    let in_environment = |name: &str| variable(&format!("AZURE_STORAGE_{}", name.to_uppercase()));
    let is_account_set =
        ["account", "account_name"].into_iter().any(|it| in_environment(it).is_some());
    let string = in_environment("connection_string")
        .or_else(|| in_file("connection_string").filter(|_| !is_account_set));
    let keys = match string {
        Some(string) => of_connection_string(&string),
        None => {
            let given = |find: &dyn Fn(&str) -> Option<String>| -> Vec<_> {
                SETTINGS.iter().filter_map(|(name, key)| Some((*key, find(name)?))).collect()
            };
            let identity = variable("IDENTITY_ENDPOINT").map(|url| (Key::MsiEndpoint, url));
            let rest = settings::known_variables("AZURE_").chain(identity).collect();
            // A later one overrides. The file's key is for the file's account.
            let from_file = if is_account_set { Vec::new() } else { given(&in_file) };
            [from_file, rest, given(&in_environment)].concat()
        }
    };
    let is_logged_in = folder.is_some_and(|folder| folder.join("azureProfile.json").exists());
    let mut builder = MicrosoftAzureBuilder::new().with_use_azure_cli(is_logged_in);
    for (key, value) in keys {
        builder = match key {
            Key::Endpoint | Key::MsiEndpoint => builder.with_config(key, endpoint(&value)?),
            Key::Token => builder.with_config(key, printable(value)?),
            _ => builder.with_config(key, value),
        };
    }
    let account = builder.get_config_value(&Key::AccountName).ok_or_else(|| {
        Failure::lasting(
            "no storage account is named; set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT",
        )
    })?;
    let account = label("account", account)?;
    if is_anonymous {
        builder = builder.with_skip_signature(true);
    }
    let builder = builder.with_container_name(container).with_retry(no_retries());
    // The library's own message may quote the key.
    let store = builder.with_http_connector(transport.clone()).build().map_err(|_| {
        Failure::lasting("the account's key or its shared access signature is not well formed")
    })?;
    Ok((Login::Azure { store, account }, transport))
}

fn of_connection_string(string: &str) -> Vec<(Key, String)> {
    let pairs = string.split(';').filter_map(|pair| pair.split_once('='));
    let pairs: Section =
        pairs.map(|(key, value)| (key.trim().to_ascii_lowercase(), value.trim().into())).collect();
    let get = |key: &str| pairs.get(key).cloned();
    if get("usedevelopmentstorage").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
        return vec![
            (Key::UseEmulator, "true".into()),
            (Key::AccountName, "devstoreaccount1".into()),
        ];
    }
    let url = get("blobendpoint").or_else(|| {
        let scheme = get("defaultendpointsprotocol").unwrap_or_else(|| "https".into());
        let suffix = get("endpointsuffix").unwrap_or_else(|| "core.windows.net".into());
        Some(format!("{scheme}://{}.blob.{suffix}", get("accountname")?))
    });
    // With a signature, the string need not name the account.
    let in_url =
        || Some(url.as_ref()?.split_once("://")?.1.split(['.', ':', '/']).next()?.to_owned());
    let keys = [
        (Key::AccountName, get("accountname").or_else(in_url)),
        (Key::AccessKey, get("accountkey")),
        (Key::SasKey, get("sharedaccesssignature")),
        (Key::Endpoint, url),
    ];
    keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_connection_string_gives_the_account_and_the_endpoint_in_either_form() {
        let values =
            |string| Vec::from_iter(super::of_connection_string(string).into_iter().map(|it| it.1));
        assert_eq!(
            values(
                "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=k==;EndpointSuffix=b.test"
            ),
            ["a", "k==", "https://a.blob.b.test"]
        );
        assert_eq!(
            values("BlobEndpoint=https://a.blob.b.test/;SharedAccessSignature=sv=1&sig=2"),
            ["a", "sv=1&sig=2", "https://a.blob.b.test/"]
        );
    }
}
