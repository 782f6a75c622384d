locals {
  unused = uuid()
}

resource "terraform_data" "created" {
  input = timestamp()

  lifecycle {
    ignore_changes = [input]
  }
}

resource "terraform_data" "hash" {
  input = bcrypt("example", 4)

  lifecycle {
    ignore_changes = all
  }
}

resource "terraform_data" "user" {
  input = terraform_data.created.output
}

output "checked_at" {
  value = timestamp()
}
