resource "postgresql_role" "readers" {
  name = "readers"
}

resource "postgresql_role" "analyst" {
  name  = "analyst"
  roles = [postgresql_role.readers.name]
}

# Destroying it would revoke the membership that the role now declares.
removed {
  from = postgresql_grant_role.analyst_reads

  lifecycle {
    destroy = false
  }
}
