terraform {
  # TF_CLOUD_HOSTNAME names the server.
  cloud {
    organization = "example"

    workspaces {
      name = "app"
    }
  }
}

variable "environment" {
  description = "Comes from the project's variable set."
  type        = string
}

data "terraform_remote_state" "network" {
  backend = "remote"

  config = {
    hostname     = "localterraform.com"
    organization = "example"
    workspaces   = { name = "network" }
  }
}

resource "terraform_data" "server" {
  input = {
    name    = "web-${var.environment}"
    address = cidrhost(data.terraform_remote_state.network.outputs.subnet, 10)
  }
}

output "server" {
  value = "${terraform_data.server.output.name} at ${terraform_data.server.output.address}"
}
