resource "snowflake_database" "sales" {
  name = upper("sales")
}

resource "snowflake_role" "full" {
  name = upper("sales_full")
}

resource "snowflake_role" "read" {
  name = upper("sales_read")
}

# One resource for each database and privilege, listing every role.
resource "snowflake_database_grant" "read" {
  database_name          = snowflake_database.sales.name
  privilege              = "USAGE"
  roles                  = [snowflake_role.read.name, snowflake_role.full.name]
  enable_multiple_grants = false
}

# Destroying it would revoke USAGE from every role in its state.
removed {
  from = snowflake_database_grant.full

  lifecycle {
    destroy = false
  }
}
