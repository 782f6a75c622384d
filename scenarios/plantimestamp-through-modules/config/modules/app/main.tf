variable "label" {
  type = string
}

resource "terraform_data" "deployment" {
  triggers_replace = var.label
}

output "revision" {
  value = terraform_data.deployment.id
}
