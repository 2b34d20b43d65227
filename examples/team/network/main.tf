terraform {
  # TF_CLOUD_HOSTNAME names the server.
  cloud {
    organization = "example"

    workspaces {
      name = "network"
    }
  }
}

variable "environment" {
  description = "Comes from the project's variable set."
  type        = string
}

variable "cidr" {
  type    = string
  default = "10.0.0.0/16"
}

resource "terraform_data" "network" {
  input = { name = "shop-${var.environment}", cidr = var.cidr }
}

output "subnet" {
  value = cidrsubnet(terraform_data.network.output.cidr, 8, 1)
}
