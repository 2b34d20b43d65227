# What a service stands on: a network in two zones, a security group, a log group and a role.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

variable "emulator" {
  description = "Where the AWS emulator listens. Every call goes there."
  type        = string
  default     = "http://127.0.0.1:4566"
}

variable "cidr" {
  type    = string
  default = "10.20.0.0/16"
}

variable "team" {
  type    = string
  default = "shop"
}

provider "aws" {
  region                  = "us-east-1"
  access_key              = "emulator"
  secret_key              = "emulator"
  skip_metadata_api_check = true

  endpoints {
    ec2  = var.emulator
    iam  = var.emulator
    logs = var.emulator
    sts  = var.emulator
  }
}

locals {
  zones = ["us-east-1a", "us-east-1b"]
  tags  = { team = var.team }
}

resource "aws_vpc" "main" {
  cidr_block = var.cidr
  tags       = local.tags
}

resource "aws_subnet" "private" {
  for_each          = toset(local.zones)
  vpc_id            = aws_vpc.main.id
  availability_zone = each.key
  cidr_block        = cidrsubnet(var.cidr, 8, index(local.zones, each.key))
  tags              = local.tags
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.main.id
  tags   = local.tags
}

resource "aws_route_table_association" "private" {
  for_each       = aws_subnet.private
  subnet_id      = each.value.id
  route_table_id = aws_route_table.private.id
}

resource "aws_security_group" "worker" {
  name_prefix = "worker-"
  vpc_id      = aws_vpc.main.id
  tags        = local.tags
}

resource "aws_vpc_security_group_ingress_rule" "metrics" {
  security_group_id = aws_security_group.worker.id
  cidr_ipv4         = var.cidr
  ip_protocol       = "tcp"
  from_port         = 9100
  to_port           = 9100
}

resource "aws_cloudwatch_log_group" "worker" {
  name              = "example-worker"
  retention_in_days = 30
}

resource "aws_iam_role" "worker" {
  name = "example-worker"
  tags = local.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "logs" {
  name = "logs"
  role = aws_iam_role.worker.id

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "logs:PutLogEvents", Resource = "${aws_cloudwatch_log_group.worker.arn}:*" }]
  })
}

output "subnets" {
  value = { for zone, subnet in aws_subnet.private : zone => subnet.cidr_block }
}
