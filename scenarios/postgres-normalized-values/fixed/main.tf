resource "postgresql_role" "contractor" {
  name        = "contractor"
  valid_until = "2031-01-01 00:00:00+00" # as the server spells it
}

resource "postgresql_database" "app" {
  name     = "app"
  encoding = "UTF8" # as the server spells it
}

resource "terraform_data" "seed" {
  lifecycle {
    replace_triggered_by = [postgresql_database.app]
  }
}
