removed {
  from = postgresql_grant.ddl

  lifecycle {
    destroy = false
  }
}
