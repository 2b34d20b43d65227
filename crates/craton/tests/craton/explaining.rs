//! `why` with the real AWS provider, for the causes that need a service: drift, and the provider's own defaults.

use serde_json::Value;

use crate::backends::s3::servers::moto;
use crate::sandbox::Sandbox;

const MAIN: &str = r#"
variable "owner" { default = "ann" }
variable "port" { default = 443 }
variable "source_range" { default = "10.0.0.0/8" }
provider "aws" {
  default_tags { tags = { owner = var.owner } }
}
resource "aws_vpc" "main" {
  cidr_block = "10.77.0.0/16"
  tags       = { Name = "explained" }
}
resource "aws_security_group" "web" {
  vpc_id = aws_vpc.main.id
  dynamic "ingress" {
    for_each = [var.port]
    content {
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = [var.source_range]
    }
  }
}
resource "terraform_data" "label" { input = aws_vpc.main.tags["Name"] }
output "vpc" { value = aws_vpc.main.id }
"#;

/// The kind and the subject.
fn first_cause(folder: &Sandbox, arguments: &str) -> String {
    let answer: Value = serde_json::from_str(&folder.ok(&format!("craton why -json {arguments}"))).unwrap();
    let fact = &answer["facts"][answer["changes"][0]["first_cause"].as_u64().unwrap() as usize];
    format!("{} {}", fact["kind"].as_str().unwrap(), fact["subject"].as_str().unwrap())
}

#[test]
fn drift_a_default_of_the_provider_and_a_variable_in_a_dynamic_block_are_told_apart() {
    let (emulator, mut folder) = (moto(), Sandbox::with(MAIN));
    emulator.environment.iter().for_each(|(name, value)| folder.set_env(name, value));
    folder.ok("craton init && craton apply -auto-approve");
    assert_eq!(first_cause(&folder, "aws_vpc.main -var owner=bo"), "variable var.owner");
    folder.write("main.tf", &MAIN.replace("var.owner }", "\"cy\" }"));
    assert_eq!(first_cause(&folder, "aws_vpc.main"), "provider_default aws_vpc.main.tags_all[\"owner\"]");
    folder.write("main.tf", MAIN);
    assert_eq!(first_cause(&folder, "aws_security_group.web -var port=8443"), "variable var.port");
    assert_eq!(
        first_cause(&folder, "aws_security_group.web -var source_range=10.1.0.0/16"),
        "variable var.source_range"
    );

    let vpc = folder.ok("craton output -raw vpc");
    emulator.python(&format!(
        "boto3.client('ec2').create_tags(Resources=[{vpc:?}], Tags=[{{'Key': 'Name', 'Value': 'x'}}])"
    ));
    assert_eq!(first_cause(&folder, "aws_vpc.main"), "drift aws_vpc.main.tags[\"Name\"]");
    folder.write(
        "main.tf",
        &MAIN.replace("\"explained\" }\n", "\"explained\" }\n  lifecycle { ignore_changes = [tags] }\n"),
    );
    assert_eq!(first_cause(&folder, "terraform_data.label"), "drift aws_vpc.main.tags[\"Name\"]");
}
