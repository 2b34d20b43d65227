//! Identity tokens as the clouds' providers get them: AWS's against its emulator, and the others' files and variables.

use std::sync::{Arc, Mutex};

use craton_http::{Client, Method, Url};
use serde_json::{Value, json};

use super::{ENGINES, published_keys, subject, verified, workspace_with};
use crate::backends::gateway::Fields;
use crate::backends::mock::{Reply, Request, listen};
use crate::backends::s3::servers::{endpoints, moto};
use crate::backends::site::unique;
use crate::server::agents::{Gate, automatic, in_apply, problem};
use crate::server::harness::{Server, assert_says, text};

const TAGGED_AWS: &str = r#"
variable "tfc_aws_dynamic_credentials" {
  type = object({ default = object({ shared_config_file = string }), aliases = map(object({ shared_config_file = string })) })
}
provider "aws" { shared_config_files = [var.tfc_aws_dynamic_credentials.aliases["OWN"].shared_config_file] }"#;

/// Passes each request on, and keeps the forms that assume a role.
fn tap(upstream: String, kept: Arc<Mutex<Vec<Fields>>>) -> u16 {
    listen(move |request: Request| {
        let url = Url::parse(&format!("{upstream}{}", request.target)).unwrap();
        let mut passed = craton_http::Request::new(Method::from_bytes(request.method.as_bytes()).unwrap(), url);
        passed.headers =
            request.headers.iter().filter(|it| it.0 != "host" && it.0 != "content-length").cloned().collect();
        kept.lock()
            .unwrap()
            .extend(Some(Fields::of_form(&request)).filter(|it| it.get("Action") == "AssumeRoleWithWebIdentity"));
        let read = |mut response: craton_http::Response| Ok(Reply::new(response.status(), response.bytes(u64::MAX)?));
        Client::new(&|_| None).send(&passed.body(request.body), read).unwrap()
    })
}

#[test]
#[ignore = "slow"]
fn a_run_assumes_its_phase_s_role_on_aws_with_no_stored_key() {
    let (aws, sent) = (moto(), Arc::<Mutex<Vec<_>>>::default());
    let address = format!("127.0.0.1:{}", tap(aws.url.clone(), sent.clone()));
    let server = Server::start(&format!("{ENGINES} --allow {address}"));
    let (admin, role) = (server.admin(), |name| format!("arn:aws:iam::123456789012:role/{name}"));
    let routes = endpoints(&format!("http://{address}")).into_iter().map(|(name, url)| format!("{name}={url}\n"));
    let shared = String::from_iter(routes) + "AWS_REGION=us-east-1";
    let tagged =
        "TFC_AWS_PROVIDER_AUTH=true\nTFC_AWS_RUN_ROLE_ARN=unused\nTFC_AWS_WORKLOAD_IDENTITY_AUDIENCE_OWN=other";
    for (engine, tag, more, provider, audience) in
        [("craton", "", "", "", "aws.workload.identity"), ("tofu", "_OWN", tagged, TAGGED_AWS, "other")]
    {
        let roles = format!("TFC_AWS_PLAN_ROLE_ARN{tag}={}\nTFC_AWS_RUN_ROLE_ARN{tag}={}", role("plan"), role("apply"));
        let variables = format!("{shared}\n{roles}\n{more}\nTFC_AWS_PROVIDER_AUTH{tag}=true");
        let (workspace, name) = (workspace_with(admin, engine, engine, &variables), unique());
        let main = format!(
            "{provider}\ndata \"aws_caller_identity\" \"me\" {{}}\noutput \"me\" {{ value = data.aws_caller_identity.me.arn }}\n\
             resource \"aws_iam_group\" \"made\" {{ name = {name:?} }}"
        );
        let run = admin.run(&workspace, &main, automatic());
        admin.await_status(&run, "applied");
        assert_says(&text(&admin.state(&workspace)["outputs"]["me"]["value"]), &[":assumed-role/plan/", &run]);
        aws.python(&format!("boto3.client('iam').get_group(GroupName={name:?})"));

        let describe = |form: Fields| {
            let claims = verified(form.get("WebIdentityToken"), &published_keys(&server)).expect("a wrong signature");
            [form.get("RoleArn").into(), text(&claims["aud"]), text(&claims["sub"])]
        };
        let mut seen: Vec<_> = std::mem::take(&mut *sent.lock().unwrap()).into_iter().map(describe).collect();
        seen.dedup();
        assert_eq!(seen, ["plan", "apply"].map(|phase| [role(phase), audience.into(), subject(engine, phase)]));
    }
}

const OTHERS: &str = "
    TFC_AZURE_PROVIDER_AUTH=true
    TFC_AZURE_RUN_CLIENT_ID=client
    TFC_GCP_PROVIDER_AUTH=true
    TFC_GCP_RUN_SERVICE_ACCOUNT_EMAIL=runs@example.com
    TFC_GCP_PROJECT_NUMBER=1
    TFC_GCP_WORKLOAD_POOL_ID=pool
    TFC_GCP_WORKLOAD_PROVIDER_ID=craton
    TFC_KUBERNETES_PROVIDER_AUTH=true
    TFC_DEFAULT_KUBERNETES_WORKLOAD_IDENTITY_AUDIENCE=cluster
    TFC_WORKLOAD_IDENTITY_AUDIENCE=plain
    TFC_WORKLOAD_IDENTITY_AUDIENCE_MORE=tagged
    ARM_CLIENT_SECRET=left-over";

/// Each gives one word, from the environment or through the variables that the plan has saved.
const PROBES: [&str; 10] = [
    "$ARM_USE_OIDC,$ARM_CLIENT_ID,$(cat ${var.tfc_azure_dynamic_credentials.default.client_id_file_path})",
    "$(cat $GOOGLE_APPLICATION_CREDENTIALS)",
    "$ARM_OIDC_TOKEN",
    "$(cat $ARM_OIDC_TOKEN_FILE_PATH)",
    "$(cat ${var.tfc_azure_dynamic_credentials.default.oidc_token_file_path})",
    "$(cat $(grep -o '/[^\"]*/gcp/token' ${var.tfc_gcp_dynamic_credentials.default.credentials}))",
    "$KUBE_TOKEN",
    "$(cat ${var.tfc_kubernetes_dynamic_credentials.default.token_path})",
    "$TFC_WORKLOAD_IDENTITY_TOKEN",
    "$TFC_WORKLOAD_IDENTITY_TOKEN_MORE",
];

#[test]
fn an_apply_finds_its_own_tokens_where_the_other_providers_look() {
    let (gate, azure) = (Gate::new(), "api://AzureADTokenExchange");
    let google = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/craton";
    let declare = |name| format!("variable \"tfc_{name}_dynamic_credentials\" {{ type = any }}\n");
    let script = format!("echo is $KUBE_TOKEN; {}", gate.script(&PROBES.join(" ")));
    let main = ["azure", "gcp", "kubernetes"].map(declare).concat() + &in_apply(&script);
    for flags in ["", "--no-sandbox"] {
        let server = Server::start(&format!("{} {flags}", gate.flag()));
        let admin = server.admin();
        let run = admin.run(&workspace_with(admin, "app", "craton", OTHERS), &main, automatic());
        let said = gate.next().said;
        admin.await_status(&run, "applied");
        let (words, keys) = (Vec::from_iter(said.split(' ')), published_keys(&server));
        assert_eq!(words[0], "true,client,client");
        let account: Value = serde_json::from_str(words[1]).unwrap();
        let impersonation = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/runs@example.com";
        let expected = json!({
            "type": "external_account", "audience": google, "token_url": "https://sts.googleapis.com/v1/token",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": account["credential_source"],
            "service_account_impersonation_url": format!("{impersonation}:generateAccessToken"),
        });
        assert_eq!(account, expected);
        let claims = words[2..].iter().map(|token| verified(token, &keys).unwrap());
        let audiences = [azure, azure, azure, google, "cluster", "cluster", "plain", "tagged"];
        assert_eq!(
            Vec::from_iter(claims.map(|it| (text(&it["aud"]), text(&it["sub"])))),
            audiences.map(|audience| (audience.into(), subject("app", "apply")))
        );
        let log = admin.log(&run, "apply");
        assert_says(&log, &["is (sensitive value)", "ARM_CLIENT_SECRET is set"]);
        let plan = text(&admin.get(&format!("runs/{run}"))["relationships"]["plan"]["data"]["id"]);
        assert!(!(log + &admin.send("GET", &format!("plans/{plan}/json-output"), "").text()).contains("eyJ"));

        let backed = workspace_with(admin, "backed", "craton", "TFC_VAULT_BACKED_AWS_AUTH=true");
        assert_says(
            &problem(admin, &admin.run(&backed, "", automatic())),
            &["TFC_VAULT_BACKED_AWS_AUTH is not supported"],
        );
    }
}
