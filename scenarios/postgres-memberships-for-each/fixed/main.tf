resource "postgresql_role" "staff" {
  name = "staff"
}

resource "postgresql_role" "audit" {
  name = "audit"
}

resource "postgresql_role" "oncall" {
  name = "oncall"
}

locals {
  extra = {
    ana = [postgresql_role.audit.name, postgresql_role.oncall.name]
    ben = [postgresql_role.audit.name]
    cy  = []
  }
}

module "user" {
  source   = "./modules/user"
  for_each = local.extra
  name     = each.key
  roles    = concat([postgresql_role.staff.name], each.value)
}

removed {
  from = postgresql_grant_role.extra

  lifecycle {
    destroy = false
  }
}
