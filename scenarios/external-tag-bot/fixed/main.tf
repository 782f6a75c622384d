resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "private" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
  tags       = { Name = "private" }

  lifecycle {
    # The scanner owns this one tag.
    ignore_changes = [tags["LastScanned"]]
  }
}

