resource "postgresql_role" "app" {
  name = "app"
}

resource "postgresql_grant" "usage" {
  database    = "postgres"
  role        = postgresql_role.app.name
  schema      = "public"
  object_type = "schema"
  privileges  = ["USAGE", "CREATE"]
}

# Destroying it would revoke what the remaining grant declares.
removed {
  from = postgresql_grant.create

  lifecycle {
    destroy = false
  }
}
