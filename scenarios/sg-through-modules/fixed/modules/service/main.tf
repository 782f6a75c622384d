variable "name" {}
variable "vpc_id" {}
variable "ports" {}
variable "metrics_ports" {}

resource "aws_security_group" "this" {
  name   = var.name
  vpc_id = var.vpc_id

  dynamic "ingress" {
    for_each = var.ports
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["10.0.0.0/8"]
    }
  }

  dynamic "ingress" {
    for_each = var.metrics_ports
    content {
      from_port   = ingress.value
      to_port     = ingress.value
      protocol    = "tcp"
      cidr_blocks = ["10.9.0.0/16"]
    }
  }
}

output "security_group_id" {
  value = aws_security_group.this.id
}
