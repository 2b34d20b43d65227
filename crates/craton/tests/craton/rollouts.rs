//! Rollouts as the service sees them: what exists at each moment, whatever goes wrong.

use rustix::process::Signal;

use crate::rest_api::RestApi;
use crate::sandbox::Sandbox;

const FLEET: &str = r#"
variable "image" { default = "v1" }
resource "restapi_object" "web" {
  count                   = 20
  path                    = "/objects"
  ignore_server_additions = true
  data                    = jsonencode({ image = var.image })
  lifecycle {
    postcondition {
      condition     = jsondecode(self.data).image != "bad" || self.id == ""
      error_message = "It does not start."
    }
  }
}
resource "restapi_object" "balancer" {
  path                    = "/objects"
  ignore_server_additions = true
  data                    = jsonencode({ name = "balancer", members = restapi_object.web[*].id })
}
"#;

const ROLL: &str = "craton apply -auto-approve -immutable=restapi_object.web";

fn fleet() -> (RestApi, Sandbox) {
    let api = RestApi::start();
    let folder = api.folder(FLEET);
    folder.ok("craton apply -auto-approve");
    api.books().changes.clear();
    (api, folder)
}

/// The methods of the changes so far, with each run of one method counted.
fn methods(api: &RestApi) -> String {
    let changes = std::mem::take(&mut api.books().changes);
    assert!(changes.iter().all(|(_, count)| *count >= 21), "{changes:?}");
    let methods: Vec<_> = changes.iter().map(|(change, _)| change.split(' ').next().unwrap()).collect();
    methods.chunk_by(|a, b| a == b).map(|run| format!("{} {}", run.len(), run[0])).collect::<Vec<_>>().join(", ")
}

fn count_with(api: &RestApi, image: &str) -> usize {
    api.books().objects.values().filter(|object| object["image"] == image).count()
}

#[test]
fn each_wave_creates_then_updates_the_dependents_and_only_then_destroys() {
    let (api, folder) = fleet();
    folder.ok(&format!("{ROLL} -rollout=1,25%,100% -var image=v2"));
    assert_eq!(methods(&api), "1 POST, 1 PUT, 1 DELETE, 4 POST, 1 PUT, 4 DELETE, 15 POST, 1 PUT, 15 DELETE");
    folder.ok("tofu plan -detailed-exitcode -var image=v2");

    folder.ok(&format!("{ROLL} -rollout=100% -var image=v3"));
    assert_eq!((methods(&api), count_with(&api, "v3")), ("20 POST, 1 PUT, 20 DELETE".into(), 20));
}

#[test]
fn a_bad_canary_leaves_all_twenty_and_a_plain_apply_of_another_engine_clears_it_away() {
    let (api, folder) = fleet();
    let before = api.books().objects.clone();
    folder.fails(&format!("{ROLL} -rollout=1,25%,100% -var image=bad"), "It does not start.");
    assert_eq!(methods(&api), "1 POST");
    assert!(before.iter().all(|(id, object)| api.books().objects.get(id) == Some(object)));

    folder.ok("tofu apply -auto-approve");
    assert_eq!(methods(&api), "1 DELETE");
    assert_eq!(api.books().objects, before);
}

#[test]
fn a_rollout_that_fails_midway_resumes_or_rolls_back() {
    let (api, folder) = fleet();
    let failing = format!("{ROLL} -rollout=1,25%,100% -var image=v2 -rollout-health='test $CRATON_WAVE = 1'");
    folder.fails(&failing, "Rollout stopped in wave 2 of 3");
    assert_eq!(methods(&api), "1 POST, 1 PUT, 1 DELETE, 4 POST, 1 PUT");
    folder.ok(&format!("{ROLL} -rollout=100%"));
    assert_eq!((methods(&api), count_with(&api, "v1")), ("1 POST, 1 PUT, 5 DELETE".into(), 20));

    folder.fails(&failing, "Rollout stopped in wave 2 of 3");
    let resumed = folder.ok(&format!("{ROLL} -rollout=1,25%,100% -var image=v2"));
    assert!(resumed.contains("19 added"), "{resumed}");
    methods(&api);
    assert_eq!((count_with(&api, "v2"), api.books().objects.len()), (20, 21));
}

#[test]
fn after_a_kill_or_an_interrupt_in_a_wave_the_old_object_is_the_current_one() {
    for signal in [Signal::KILL, Signal::INT] {
        let (api, folder) = fleet();
        let before = api.books().objects.clone();
        let running = folder
            .start(&format!("exec {ROLL} -rollout=1,100% -var image=v2 -rollout-health='touch asked; exec sleep 20'"));
        folder.wait_for("asked");
        running.signal(signal);
        running.finish();
        folder.ok("craton apply -auto-approve");
        assert_eq!(methods(&api), "1 POST, 2 PUT, 1 DELETE");
        assert_eq!(api.books().objects, before);
    }
}

#[test]
fn an_object_with_a_fixed_name_is_never_left_deleted() {
    let api = RestApi::start();
    let folder = api.folder(
        r#"variable "size" { default = 1 }
        resource "restapi_object" "volume" {
          path                    = "/objects"
          ignore_server_additions = true
          data                    = jsonencode({ name = "data", size = var.size })
        }"#,
    );
    folder.ok("craton apply -auto-approve");
    folder.fails("craton apply -auto-approve -immutable='*' -var size=2", "has the old one's id");
    assert!(folder.ok("tofu apply -auto-approve -var size=2").contains("0 added, 0 changed, 0 destroyed"));
    assert_eq!(api.books().changes, [("POST data".into(), 1), ("POST data".into(), 1)]);
}
