terraform {
  required_providers {
    postgresql = { source = "registry.terraform.io/hashicorp/postgresql" }
  }
}
