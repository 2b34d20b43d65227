# Twenty servers behind a balancer. They exist only in the state, so this needs no cloud and no provider.

variable "image" {
  description = "What the servers run."
  type        = string
  default     = "app-1.0"
}

resource "terraform_data" "server" {
  count = 20
  input = { image = var.image }
}

# It is updated in each wave, before that wave's old servers go.
resource "terraform_data" "balancer" {
  input = terraform_data.server[*].id
}

output "images" {
  value = distinct(terraform_data.server[*].output.image)
}
