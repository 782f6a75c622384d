resource "postgresql_grant" "ddl" {
  database    = "postgres"
  role        = "app"
  schema      = "public"
  object_type = "schema"
  privileges  = ["CREATE"]
}
