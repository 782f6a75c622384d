resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

module "service" {
  source   = "./modules/service"
  for_each = { api = [8080], "db.primary" = [5432], cache = [6379] }
  name     = each.key
  ports    = each.value
  vpc_id   = aws_vpc.main.id

  # The module owns every ingress rule, so the extra ones go through it.
  metrics_ports = each.key == "db.primary" ? [9100, 9187] : []
}

# Destroying the standalone rules would close the ports until the next apply.
removed {
  from = aws_vpc_security_group_ingress_rule.metrics

  lifecycle {
    destroy = false
  }
}
