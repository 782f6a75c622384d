resource "postgresql_role" "contractor" {
  name        = "contractor"
  valid_until = "2031-01-01 00:00:00+00" # as the server spells it
}
