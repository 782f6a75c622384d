resource "postgresql_role" "reports" {
  name = "reports"
}

resource "postgresql_grant" "reports" {
  database    = "postgres"
  role        = postgresql_role.reports.name
  schema      = "public"
  object_type = "schema"
  privileges  = ["USAGE"]
}
