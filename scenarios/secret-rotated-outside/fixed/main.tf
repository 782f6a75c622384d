variable "db_password" {
  sensitive = true
  default   = "CANARY-configured-7f3a"
}

resource "aws_ssm_parameter" "db_password" {
  name  = "/app/db_password"
  type  = "SecureString"
  value = var.db_password

  lifecycle {
    # Terraform sets the first value, and the rotation job owns it from then on.
    ignore_changes = [value]
  }
}

