terraform {
  required_providers {
    postgresql = { source = "hashicorp/postgresql" }
  }
}

provider "postgresql" {}
