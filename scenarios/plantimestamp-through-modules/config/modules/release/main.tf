variable "name" {
  type = string
}

locals {
  label = "${var.name}-${plantimestamp()}"
}

output "label" {
  value = local.label
}

output "name" {
  value = var.name
}
