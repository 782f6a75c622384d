terraform {
  required_providers {
    snowflake = { source = "snowflake-labs/snowflake" }
  }
}
