resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.main.id
}

# With no inline ingress block, the group leaves its ingress rules to other resources.
resource "aws_security_group_rule" "web_http" {
  security_group_id = aws_security_group.web.id
  type              = "ingress"
  from_port         = 80
  to_port           = 80
  protocol          = "tcp"
  cidr_blocks       = ["192.0.2.10/32"]
}

# Removing the block does not revoke its rule, so creating it again would fail.
import {
  to = aws_security_group_rule.web_http
  id = "${aws_security_group.web.id}_ingress_tcp_80_80_192.0.2.10/32"
}
