resource "snowflake_database" "sales" {
  name = upper("sales")
}

resource "snowflake_role" "full" {
  name = upper("sales_full")
}

resource "snowflake_role" "read" {
  name = upper("sales_read")
}

resource "snowflake_database_grant" "full" {
  database_name          = snowflake_database.sales.name
  privilege              = "ALL PRIVILEGES"
  roles                  = [snowflake_role.full.name]
  enable_multiple_grants = false
}

# ALL PRIVILEGES includes USAGE, so its role belongs in this list too.
resource "snowflake_database_grant" "read" {
  database_name          = snowflake_database.sales.name
  privilege              = "USAGE"
  roles                  = [snowflake_role.read.name, snowflake_role.full.name]
  enable_multiple_grants = false
}

