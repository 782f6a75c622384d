resource "postgresql_role" "app" {
  name = "app"
}

resource "postgresql_grant" "app" {
  database    = "postgres"
  role        = postgresql_role.app.name
  schema      = "public"
  object_type = "schema"
  privileges  = ["USAGE"]
}
