resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "private" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
  tags       = { Name = "private", "kubernetes.io/cluster/main" = "shared" }
}

# Destroying it would delete the tag that the subnet now declares.
removed {
  from = aws_ec2_tag.cluster

  lifecycle {
    destroy = false
  }
}
