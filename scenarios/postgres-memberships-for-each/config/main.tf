resource "postgresql_role" "staff" {
  name = "staff"
}

resource "postgresql_role" "audit" {
  name = "audit"
}

resource "postgresql_role" "oncall" {
  name = "oncall"
}

module "user" {
  source   = "./modules/user"
  for_each = toset(["ana", "ben", "cy"])
  name     = each.key
  roles    = [postgresql_role.staff.name]
}

locals {
  extra = {
    ana_audit  = { user = "ana", role = postgresql_role.audit.name }
    ana_oncall = { user = "ana", role = postgresql_role.oncall.name }
    ben_audit  = { user = "ben", role = postgresql_role.audit.name }
  }
}

resource "postgresql_grant_role" "extra" {
  for_each   = local.extra
  role       = module.user[each.value.user].name
  grant_role = each.value.role
}
