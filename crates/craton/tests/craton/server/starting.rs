//! A first start, the sources of settings, certificates and prices.

use craton_http::{Client, Method, Request, TlsSettings, Url};
use rustix::process::Signal;
use serde_json::json;

use super::harness::{Mode, Server, assert_says, prepared, python, text};
use super::puppet::Puppet;
use crate::backends::mock::{Reply, listen};
use crate::backends::site::{free_port, serve};
use crate::sandbox::{Running, Sandbox, wait_until};

fn started(home: &Sandbox, command: &str) -> Running {
    let mut server = home.start(command);
    server.wait_for_output("Its data is in");
    server
}

fn get(url: &str, authority: Option<String>) -> Option<u16> {
    let tls = TlsSettings { authorities: authority.map(String::into_bytes), ..TlsSettings::default() };
    let client = Client::new(&|_| None).with_tls(&tls).unwrap();
    client.send(&Request::new(Method::GET, Url::parse(url).unwrap()), |response| Ok(response.status())).ok()
}

#[test]
fn the_first_start_shows_a_token_once_and_the_operator_can_replace_it() {
    let mut server = Server::start_in(Sandbox::new(), "--slots 0");
    wait_until("the advice", || server.log().contains("workspaces {"));
    let token = server.log().split_whitespace().find(|word| word.starts_with("craton_")).unwrap().to_owned();
    assert_says(&server.log(), &["SSL_CERT_FILE=", &format!("craton login {}", server.host)]);
    server.restart();
    assert_eq!(server.api(&token).get("account/details")["attributes"]["username"], "admin");
    assert_eq!(server.log().matches(&token).count(), 1);
    assert_eq!(["/healthz", "/readyz"].map(|path| server.api("").send("GET", path, "").status), [200; 2]);

    server.home.set_env("CRATON_ADMIN_TOKEN", "a-token-of-the-operator-s-choice");
    server.restart();
    let status = |token| server.api(token).send("GET", "admin/users", "").status;
    assert_eq!([status(&token), status("a-token-of-the-operator-s-choice")], [401, 200]);
}

#[test]
fn the_very_first_answer_is_given_with_the_operator_s_token_in_force() {
    let (home, port) = (prepared(Sandbox::new()), free_port());
    for token in ["the-token-of-a-first-start", "the-token-that-replaces-it"] {
        let flags = format!("--data-dir data --slots 0 --plain-http --listen 127.0.0.1:{port}");
        // The port is taken before the data is opened, so the request waits there for the start to end.
        let server = serve(home.command(&format!("CRATON_ADMIN_TOKEN={token} exec craton server {flags}")), port);
        let request = Request::get(format!("http://127.0.0.1:{port}/api/v2/admin/users").parse().unwrap());
        assert_eq!(Client::new(&|_| None).send(&request.bearer(token), |it| Ok(it.status())).unwrap(), 200, "{token}");
        server.signal(Signal::TERM);
        server.succeed();
    }
}

#[test]
fn a_data_folder_has_one_server() {
    let server = Server::start_as(Mode::Disk, Sandbox::new(), "--slots 0");
    server.home.fails("craton server --data-dir data --listen 127.0.0.1:0", "A server is running");
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let home = Sandbox::new();
    home.write(
        "server.toml",
        "\u{feff}data-dir = 'file'\r\nlisten = '127.0.0.1:0'\r\nslots = 0\r\nplain_http = true\r\n",
    );
    for (variables, flags, folder) in [
        ("CRATON_CONFIG=server.toml", "", "file"),
        ("CRATON_DATA_DIR=variable", "-config server.toml", "variable"),
        ("CRATON_DATA_DIR=variable", "--config=server.toml --data-dir flag", "flag"),
    ] {
        let server = started(&home, &format!("{variables} exec craton server {flags}"));
        server.signal(Signal::TERM);
        assert_says(&server.succeed(), &["http://127.0.0.1:", &format!("Its data is in {folder}\n")]);
    }
    home.ok("craton server backup -config server.toml backup");
    home.fails("echo 'lisen = 1' > bad; craton server -config bad", "Did you mean \"listen\"");
    home.fails("echo 'lease = \"soon\"' > bad; craton server -config bad", "-lease is not valid");
    home.fails("printf '\\nlisten =' > bad; craton server -config bad", "line 2");
    home.fails("CRATON_ADMIN_TOKEN=short craton server -config server.toml", "at least 8");
}

#[test]
fn the_own_certificate_covers_the_public_url_which_is_in_every_link() {
    let (home, port) = (Sandbox::new(), free_port());
    let flags = format!("--slots 0 --listen 127.0.0.1:{port} --public-url https://craton.test:444");
    let _server = started(&home, &format!("CRATON_ADMIN_TOKEN=administrator exec craton server {flags}"));
    let script = format!(
        "import socket, ssl\ntls = ssl.create_default_context(cafile='craton-data/tls/ca.pem')\n\
         peer = tls.wrap_socket(socket.create_connection(('127.0.0.1', {port})), server_hostname='craton.test')\n\
         peer.sendall(b'GET /api/v2/organizations HTTP/1.0\\r\\nAuthorization: Bearer administrator\\r\\n\\r\\n')\n\
         print(peer.makefile().read())"
    );
    assert_says(&python(&home, &script), &["https://craton.test:444/api/v2/organizations"]);
    assert_eq!(get(&format!("http://127.0.0.1:{port}/healthz"), None), Some(400));
    home.fails("craton server --listen 127.0.0.1:0 --public-url https://craton.test/path", "with no path");
    home.fails("craton server --listen 127.0.0.1:0 --public-url http://craton.test", "only with -plain-http");
}

#[test]
fn the_operator_s_certificate_is_served() {
    let (home, port) = (Sandbox::new(), free_port());
    let [own, other] = [0; 2].map(|_| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    home.write("cert.pem", &own.cert.pem());
    home.write("key.pem", &own.signing_key.serialize_pem());
    home.write("other.pem", &other.signing_key.serialize_pem());
    let command = format!("exec craton server --slots 0 --listen 127.0.0.1:{port} --tls-cert cert.pem --tls-key");
    home.fails(&format!("{command} other.pem"), "does not go with");
    let _server = started(&home, &format!("{command} key.pem"));
    assert_eq!(get(&format!("https://127.0.0.1:{port}/readyz"), Some(own.cert.pem())), Some(200));
    assert!(!home.has("craton-data/tls"));
}

#[test]
fn a_newer_schema_is_used_unless_it_shuts_this_release_out() {
    let mut server = Server::start("--slots 0");
    server.admin().workspace("before", json!({}));
    server.sql("ALTER TABLE workspaces ADD COLUMN later BIGINT NOT NULL DEFAULT 0");
    server.sql("INSERT INTO migrations SELECT max(version) + 1, max(version) FROM migrations");
    server.admin().workspace("beside", json!({}));
    server.restart();
    assert_eq!(server.admin().list("organizations/acme/workspaces").len(), 2);
    server.kill();
    server.sql("INSERT INTO migrations SELECT max(version) + 1, max(version) FROM migrations");
    server.home.fails("craton server --data-dir data --listen 127.0.0.1:0", "from a newer Craton");
}

pub const OFFLINE_AWS: &str = r#"
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "none"
  secret_key                  = "none"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}
"#;

#[test]
fn an_estimate_has_the_prices_of_the_operator_s_book() {
    let home = Sandbox::new();
    let sheet =
        json!({ "source": "Ours", "date": "2040-01-31", "region": "us-east-1", "prices": { "aws/nat/hours": "1" } });
    home.write("book.json", &json!({ "craton_price_book": 1, "sheets": [sheet] }).to_string());
    let server = Server::start_fresh(home, "--price-book book.json");
    let (admin, main) =
        (server.admin(), OFFLINE_AWS.to_owned() + r#"resource "aws_nat_gateway" "out" { subnet_id = "a" }"#);
    let run = admin.await_status(&admin.run(&admin.workspace("app", json!({})), &main, json!({})), "cost_estimated");
    let path = format!("cost-estimates/{}", text(&run["relationships"]["cost-estimate"]["data"]["id"]));
    assert_eq!(admin.get(&path)["attributes"]["delta-monthly-cost"], "730.00");
    assert_says(&admin.send("GET", &format!("{path}/output"), "").text(), &["aws_nat_gateway.out", "Ours"]);
}

#[test]
fn refreshed_prices_reach_jobs() {
    let item = json!({
        "serviceName": "Virtual Machines", "productName": "Virtual Machines X Series", "skuName": "X1", "meterName": "X1",
        "armSkuName": "Standard_X1", "armRegionName": "eastus", "type": "Consumption", "unitOfMeasure": "1 Hour",
        "currencyCode": "USD", "retailPrice": 0.4321, "tierMinimumUnits": 0, "isPrimaryMeterRegion": true,
        "meterId": "1", "skuId": "1", "effectiveStartDate": "2020-08-01T00:00:00Z",
    });
    let port = listen(move |_| Reply::new(200, json!({ "Items": [item], "NextPageLink": null }).to_string()));
    let mut home = Sandbox::new();
    home.set_env("CRATON_AZURE_PRICES_URL", &format!("http://127.0.0.1:{port}/"));
    let server = Server::start_fresh(home, "--slots 0 --refresh-prices 168h --price-region eastus");
    wait_until("the refresh", || server.log().contains("price"));
    let (admin, agent) = (server.admin(), Puppet::new(&server));
    admin.run(&admin.workspace("app", json!({})), "", json!({}));
    agent.claim(&server).succeed(&server);
    let book = agent.claim(&server).send(&server, "GET", "inputs/price-book", "").text();
    assert!(book.contains("0.4321"), "{}", server.log());
}
