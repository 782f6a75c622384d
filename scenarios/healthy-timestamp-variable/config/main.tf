variable "built" {
  type = string
}

variable "build" {
  type = string
}

resource "terraform_data" "release" {
  triggers_replace = var.build
  input            = var.built
}

resource "terraform_data" "notify" {
  input = terraform_data.release.id
}
