variable "release" {
  type = string
}

variable "ready" {
  type    = bool
  default = true
}

resource "terraform_data" "migration" {
  triggers_replace = var.release

  provisioner "local-exec" {
    command = "test ${var.ready} = true"
  }
}

resource "terraform_data" "service" {
  input      = "api:${var.release}"
  depends_on = [terraform_data.migration]
}
