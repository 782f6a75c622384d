variable "name" {
  type = string
}

locals {
  label = var.name
}

output "label" {
  value = local.label
}

output "name" {
  value = var.name
}
