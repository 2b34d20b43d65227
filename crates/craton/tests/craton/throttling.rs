//! Large estates, against an API that limits its rate.

use std::time::Duration;

use crate::rest_api::RestApi;

fn objects(count: usize) -> String {
    format!(
        r#"variable "first" {{
          type    = number
          default = 0
        }}
        resource "restapi_object" "item" {{
          count                   = {count}
          path                    = "/objects"
          ignore_server_additions = true
          data                    = jsonencode({{ number = count.index == 0 ? var.first : count.index }})
        }}"#
    )
}

#[test]
fn a_refresh_of_500_objects_gets_through_a_rate_limit_with_no_flag() {
    let api = RestApi::start();
    let folder = api.folder(&objects(500));
    folder.ok("craton apply -auto-approve");
    let before = api.books().reads;
    api.books().rate = Some(50);
    let output = folder.ok("craton plan -detailed-exitcode");
    assert!(output.contains("Provider was throttled") && api.books().refusals > 0, "{output}");
    assert_eq!(api.books().reads - before, 500);

    api.books().rate = None;
    let output = folder.ok("craton plan -minimal-refresh -var first=7");
    assert!(output.contains("Only 1 of 500 objects were refreshed") && output.contains("1 to change"), "{output}");
    assert_eq!(api.books().reads - before, 501);
}

#[test]
fn a_change_that_is_throttled_is_never_sent_again() {
    let api = RestApi::start();
    let folder = api.folder(&objects(12));
    api.books().rate = Some(0);
    folder.fails("craton apply -auto-approve", "Provider was throttled");
    assert_eq!(api.books().refusals, 12);
}

#[test]
fn a_provider_gets_no_more_calls_at_once_than_its_own_limit() {
    let api = RestApi::start();
    let folder = api.folder(&objects(12));
    api.books().delay = Duration::from_millis(30);
    folder.ok("craton apply -auto-approve -provider-parallelism=restapi=2");
    folder.ok("craton plan -provider-parallelism=hashicorp/restapi=30 -parallelism=2");
    folder.ok("craton destroy -auto-approve -provider-parallelism=restapi=2");
    assert!(api.books().most_at_once <= 2 && api.books().objects.is_empty());
    folder.fails("craton plan -provider-parallelism=aws=2", "the providers in use are: restapi");
}
