variable "version_name" {
  type    = string
  default = "1.4.0"
}

module "release" {
  source = "./modules/release"
  name   = var.version_name
}

module "app" {
  source   = "./modules/app"
  for_each = toset(["api", "web"])
  label    = module.release.label
}

resource "terraform_data" "smoke_test" {
  triggers_replace = module.app["api"].revision
}

resource "terraform_data" "changelog" {
  input = module.release.name
}
