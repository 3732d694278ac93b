//! Logging in to S3, by the variables and the files that the AWS command line reads.

use super::login::{Login, no_retries};
use super::settings::{self, Section, endpoint, label, place, printable, variable};
use crate::failure::{Failure, Outcome};
use crate::transport::{self, Transport};
use jiff::{SignedDuration, Timestamp};
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use serde::Deserialize;
use std::process::{Command, Stdio};
use std::sync::Arc;
use tokio::sync::Mutex;

/// A key that ends within this time is fetched anew.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);

pub fn log_in(
    bucket: &str,
    is_anonymous: bool,
    region: Option<&str>,
) -> Outcome<(Login, Transport)> {
    let profile = Profile::read()?;
    let setting = |names: &[&str], keys: &[&str]| {
        names
            .iter()
            .find_map(|name| variable(name))
            .or_else(|| keys.iter().find_map(|it| profile.get(it)))
    };
    let authorities = setting(&["AWS_CA_BUNDLE"], &["ca_bundle"]);
    let transport = Transport::new(transport::client(authorities.as_deref())?)?;
    let configured = || setting(&["AWS_REGION", "AWS_DEFAULT_REGION"], &["region"]);
    let region = region.map(str::to_owned).or_else(configured);
    let region = label("region", region.unwrap_or_else(|| "us-east-1".into()))?;
    let mut builder = settings::known_variables("AWS_")
        .fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
        .with_bucket_name(bucket)
        .with_region(&region)
        .with_retry(no_retries())
        .with_http_connector(transport.clone());
    let names = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
    if let Some(url) = setting(&names, &["s3.endpoint_url", "endpoint_url"]) {
        builder = builder.with_config(Key::S3Endpoint, endpoint(&url)?);
    }
    let names = ["AWS_EC2_METADATA_SERVICE_ENDPOINT"];
    if let Some(url) = setting(&names, &["ec2_metadata_service_endpoint"]) {
        builder = builder.with_metadata_endpoint(endpoint(&url)?);
    }
    builder = match is_anonymous {
        true => builder.with_skip_signature(true),
        false => with_credentials(builder, &profile)?,
    };
    Ok((Login::Amazon { store: builder.build()?, region }, transport))
}

/// The environment comes first, then the profile, then the container's or the host's own role.
fn with_credentials(builder: AmazonS3Builder, profile: &Profile) -> Outcome<AmazonS3Builder> {
    let has = |key| builder.get_config_value(&key).is_some();
    let is_in_environment = has(Key::AccessKeyId) || has(Key::WebIdentityTokenFile);
    let has_container_role = has(Key::ContainerCredentialsRelativeUri)
        || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile));
    let needs_the_cli = ["role_arn", "sso_session", "sso_start_url", "login_session"];
    let builder = if is_in_environment {
        builder
    } else if needs_the_cli.iter().any(|key| profile.get(key).is_some()) {
        let export = ["aws", "configure", "export-credentials", "--profile", &profile.name];
        builder.with_credentials(Program::of(&export, "`aws configure export-credentials`"))
    } else if let Some(id) = profile.get("aws_access_key_id") {
        let keys =
            [(Key::SecretAccessKey, "aws_secret_access_key"), (Key::Token, "aws_session_token")];
        let given = keys.into_iter().filter_map(|(key, name)| Some((key, profile.get(name)?)));
        given.fold(builder.with_access_key_id(id), |it, (key, value)| it.with_config(key, value))
    } else if let Some(command) = profile.get("credential_process") {
        builder.with_credentials(Program::of(&["sh", "-c", &command], "the `credential_process`"))
    } else if !has_container_role
        && variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
    {
        return Err(Failure::lasting(
            "there are no credentials in the environment or in ~/.aws; for a public bucket, set \
             anonymous = true",
        ));
    } else {
        builder
    };
    for key in [Key::AccessKeyId, Key::Token] {
        builder.get_config_value(&key).map(printable).transpose()?;
    }
    Ok(builder)
}

struct Profile {
    name: String,
    keys: Section,
}

impl Profile {
    fn read() -> Outcome<Self> {
        let named = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = named.clone().unwrap_or_else(|| "default".into());
        let file = |name, in_home| settings::sections(place(name, in_home).as_deref());
        let mut config = file("AWS_CONFIG_FILE", ".aws/config")?;
        let found = [
            config.remove("default").filter(|_| name == "default"),
            config.remove(&format!("profile {name}")),
            file("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")?.remove(&name),
        ];
        if named.is_some() && found.iter().all(Option::is_none) {
            return Err(Failure::lasting(format!("there is no AWS profile {name}")));
        }
        let mut keys: Section = found.into_iter().flatten().flatten().collect();
        let services = keys.get("services").and_then(|it| config.remove(&format!("services {it}")));
        keys.extend(services.into_iter().flatten());
        Ok(Self { name, keys })
    }

    fn get(&self, key: &str) -> Option<String> {
        self.keys.get(key).cloned()
    }
}

/// A program that prints a key, and is run again when that is about to end.
struct Program {
    arguments: Vec<String>,
    /// The arguments may hold a secret, so messages call it this.
    title: &'static str,
    latest: Mutex<Option<(Arc<AwsCredential>, Timestamp)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

impl Program {
    fn of(arguments: &[&str], title: &'static str) -> Arc<Self> {
        let arguments = arguments.iter().map(|it| (*it).to_owned()).collect();
        Arc::new(Self { arguments, title, latest: Mutex::default() })
    }

    /// The key, and when to ask again.
    async fn run(&self) -> Outcome<(Arc<AwsCredential>, Timestamp)> {
        let failed =
            |why: String| Failure::lasting(format!("{} of the AWS profile {why}", self.title));
        let mut command = Command::new(&self.arguments[0]);
        command.args(&self.arguments[1..]).stdin(Stdio::null()).stderr(Stdio::null());
        let output = tokio::task::spawn_blocking(move || command.output()).await;
        let output = output.unwrap_or_else(|panic| Err(panic.into()));
        let output = output.map_err(|why| failed(format!("cannot be run: {why}")))?;
        if !output.status.success() {
            return Err(failed(format!("failed ({}); run it to see why", output.status)));
        }
        let printed: Printed =
            serde_json::from_slice(&output.stdout).map_err(|_| failed("printed no key".into()))?;
        let key = AwsCredential {
            key_id: printable(printed.access_key_id)?,
            secret_key: printed.secret_access_key,
            token: printed.session_token.map(printable).transpose()?,
        };
        // One that is short-lived from the start serves for half of its life.
        let early = |end: Timestamp| MARGIN.min(end.duration_since(Timestamp::now()) / 2);
        let until = printed.expiration.and_then(|end| end.checked_sub(early(end)).ok());
        Ok((key.into(), until.unwrap_or(Timestamp::MAX)))
    }
}

#[async_trait::async_trait]
impl CredentialProvider for Program {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut latest = self.latest.lock().await;
        if let Some((key, _)) = latest.as_ref().filter(|(_, until)| Timestamp::now() < *until) {
            return Ok(key.clone());
        }
        let failed = |it: Failure| object_store::Error::Generic { store: "S3", source: it.into() };
        Ok(latest.insert(self.run().await.map_err(failed)?).0.clone())
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.title)
    }
}
