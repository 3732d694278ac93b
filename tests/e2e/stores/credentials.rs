//! Where credentials come from, and where they never go.

use super::{assert_hidden, csv, job, run};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::{Bucket, Invocation, Manner, Site, Store, WebServer};

in_each_store!(a_wrong_key_is_refused_and_no_key_is_shown_or_stored);
in_store!(Minio:
    a_profile_gives_the_key_and_the_endpoint,
    a_profile_may_get_its_key_from_a_program,
    the_region_of_the_bucket_is_found,
    without_credentials_the_hint_at_anonymous_works,
    a_google_url_reads_from_an_emulator,
);
in_store!(Azurite: the_settings_of_the_azure_command_line_are_read);

/// A metadata service that has no role to give.
fn without_a_role(server: &WebServer, command: Invocation) -> Invocation {
    WebServer::trusted_by(&[server], command)
        .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.url(""))
        .env("AZURE_MSI_ENDPOINT", server.url("token"))
        .env("GCE_METADATA_HOST", server.address())
        .env("GCE_METADATA_IP", server.address())
}

fn one_object(site: &Site, bucket: &Bucket) -> WebServer {
    bucket.put("a.csv", csv(1..=3));
    job(site, &bucket.url("*.csv"), "checkpoint.rows = 1");
    WebServer::new(Manner::Status(404), "")
}

fn a_wrong_key_is_refused_and_no_key_is_shown_or_stored(site: Site, bucket: Bucket) {
    const WRONG: &str = "d3Jvbmctc2VjcmV0LW9mLXRoZS10ZXN0";
    one_object(&site, &bucket);
    let wrongly = || bucket.reached_with(site.attempt(), &bucket.endpoint(), WRONG).finish();

    let outcomes = [
        wrongly().exits(8).says("403 Forbidden").says("check the credentials"),
        bucket.reached_by(site.attempt()).crash_at(&after_checkpoint(1)),
        wrongly().exits(12).says("403 Forbidden"),
        run(&site, &bucket).exits(0),
        site.command(&["log", "job", "--json"]).finish().exits(0),
    ];

    assert_eq!(outcomes[3].report().resumed_from, 1);
    assert_numbered(&site, 3);
    [WRONG, Store::SECRET].iter().for_each(|secret| assert_hidden(secret, &site, &outcomes, &[]));
}

fn a_profile_gives_the_key_and_the_endpoint(site: Site, bucket: Bucket) {
    let metadata = one_object(&site, &bucket);
    let key =
        |secret| format!("aws_access_key_id = {}\naws_secret_access_key = {secret}", Store::USER);
    site.write(
        ".aws/credentials",
        format!("[default]\n{}\n[shop]\n{}", key("wrong"), key(Store::SECRET)),
    );
    let (url, region) = (bucket.endpoint(), Store::REGION);
    site.write(
        ".aws/config",
        format!(
            "[default]\nendpoint_url = {url}\nregion = {region}\n\
             [profile shop]\nregion = {region}\nservices = own\n\
             [services own]\ns3 =\n  endpoint_url = {url}\n"
        ),
    );
    let attempt = || without_a_role(&metadata, site.attempt());

    attempt().finish().exits(8).says("SignatureDoesNotMatch");
    let misspelt = attempt().env("AWS_PROFILE", "shpo").env("AWS_ENDPOINT_URL", &url);
    misspelt.finish().exits(8).says("there is no AWS profile shpo");
    attempt().env("AWS_PROFILE", "shop").finish().exits(0);

    assert_numbered(&site, 3);
    assert_eq!(metadata.requests(), [""; 0]);
}

fn a_profile_may_get_its_key_from_a_program(site: Site, bucket: Bucket) {
    let metadata = one_object(&site, &bucket);
    let key = serde_json::json!({
        "Version": 1, "AccessKeyId": Store::USER, "SecretAccessKey": Store::SECRET,
        "Expiration": "2999-01-01T00:00:00+00:00",
    });
    site.write("key.json", key.to_string());
    let attempt = |command: &str| {
        site.write(".aws/config", format!("[default]\ncredential_process = {command}"));
        let attempt = without_a_role(&metadata, site.attempt()).env("AWS_REGION", Store::REGION);
        attempt.env("AWS_ENDPOINT_URL", bucket.endpoint()).finish()
    };

    let outcomes = [
        attempt("cat key.json >&2; false")
            .exits(8)
            .says("`credential_process` of the AWS profile failed"),
        attempt("head -c -1 key.json").exits(8).says("printed no key"),
        attempt("cat key.json").exits(0),
    ];

    assert_numbered(&site, 3);
    assert_hidden(Store::SECRET, &site, &outcomes, &["key.json"]);
}

fn the_region_of_the_bucket_is_found(site: Site, bucket: Bucket) {
    one_object(&site, &bucket);

    bucket.reached_by(site.attempt()).env("AWS_REGION", "test-south-2").finish().exits(0);

    assert_numbered(&site, 3);
}

fn without_credentials_the_hint_at_anonymous_works(site: Site, bucket: Bucket) {
    let metadata = one_object(&site, &bucket);
    bucket.make_public();
    let attempt =
        || without_a_role(&metadata, site.attempt()).env("AWS_ENDPOINT_URL", bucket.endpoint());

    attempt().env("AWS_EC2_METADATA_DISABLED", "true").finish().exits(8).says("anonymous = true");
    assert_eq!(metadata.requests(), [""; 0]);
    attempt().finish().exits(8).says("there are no credentials").says("anonymous = true");
    let asked = metadata.requests().len();
    job(&site, &bucket.url("*.csv"), "source.anonymous = true");
    attempt().finish().exits(0);

    assert_numbered(&site, 3);
    assert!(asked > 0 && metadata.requests().len() == asked);
}

/// Google's XML API is S3's, as far as listing and reading go.
fn a_google_url_reads_from_an_emulator(site: Site, bucket: Bucket) {
    let metadata = one_object(&site, &bucket);
    bucket.make_public();
    job(&site, &format!("gs://{}/*.csv", bucket.name), "checkpoint.rows = 1");
    let attempt = || {
        without_a_role(&metadata, site.attempt()).env("STORAGE_EMULATOR_HOST", bucket.endpoint())
    };

    attempt().crash_at(&after_checkpoint(2));

    assert_eq!(attempt().finish().exits(0).report().resumed_from, 2);
    assert_numbered(&site, 3);
    assert!(attempt().finish().exits(0).report().already_loaded);
}

#[test]
fn googles_default_credentials_sign_a_request_and_an_answer_is_not_quoted() {
    let (site, server) = (super::site(), WebServer::new(Manner::Status(403), ""));
    let key = std::process::Command::new("openssl").args(["genpkey", "-algorithm", "RSA"]).output();
    let key = String::from_utf8(key.unwrap().stdout).unwrap();
    let account = serde_json::json!({
        "type": "service_account", "private_key": key, "private_key_id": "1", "client_email": "a@b.test",
    });
    site.write(".config/gcloud/application_default_credentials.json", account.to_string());
    job(&site, "gs://bucket/*.csv", "");

    let outcome = without_a_role(&server, site.attempt())
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", server.url("storage/v1/"))
        .finish();

    let request = &server.requests()[0];
    assert!(request.starts_with("GET /bucket?list-type=2"), "{request}");
    let token = request.lines().find_map(|line| line.strip_prefix("authorization: Bearer ey"));
    assert_hidden(token.unwrap(), &site, &[outcome.exits(8).says("403 Forbidden")], &[]);
}

fn the_settings_of_the_azure_command_line_are_read(site: Site, bucket: Bucket) {
    let metadata = one_object(&site, &bucket);
    let attempt = || {
        let url = format!("{}/{}", bucket.endpoint(), Store::USER);
        without_a_role(&metadata, site.attempt()).env("AZURE_STORAGE_SERVICE_ENDPOINT", url)
    };

    attempt().finish().exits(8).says("no storage account is named");
    let named = || attempt().env("AZURE_STORAGE_ACCOUNT", Store::USER);
    named().finish().exits(8).says("there are no credentials");
    named().env("AZURE_STORAGE_KEY", Store::SECRET).crash_at(&after_checkpoint(1));
    site.write(
        ".azure/config",
        format!("[storage]\naccount = {}\nkey = {}", Store::USER, Store::SECRET),
    );
    attempt().finish().exits(0);

    assert_numbered(&site, 3);
}
