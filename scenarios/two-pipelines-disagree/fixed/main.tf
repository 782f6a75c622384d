# In the source, the value is the same for every pipeline.
locals {
  replicas = 6
}

resource "terraform_data" "service" {
  input = { replicas = local.replicas }
}
