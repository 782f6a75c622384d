variable "name" {
  type = string
}

variable "roles" {
  type = list(string)
}

resource "postgresql_role" "this" {
  name  = var.name
  roles = var.roles
}

output "name" {
  value = postgresql_role.this.name
}
