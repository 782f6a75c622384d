variable "revision" {
  default = "4f2a9c1"
}

resource "terraform_data" "build" {
  # Build when the source changes, not on every run.
  triggers_replace = var.revision
}

data "aws_iam_policy_document" "read" {
  depends_on = [terraform_data.build]

  statement {
    actions   = ["s3:GetObject"]
    resources = ["*"]
  }
}

resource "aws_iam_policy" "read" {
  name   = "read"
  policy = data.aws_iam_policy_document.read.json
}

resource "aws_ssm_parameter" "policy_hash" {
  name  = "/app/policy_hash"
  type  = "String"
  value = sha1(aws_iam_policy.read.policy)
}

resource "aws_iam_role" "api" {
  name               = "api"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}

resource "aws_iam_role_policy_attachment" "read" {
  role       = aws_iam_role.api.name
  policy_arn = aws_iam_policy.read.arn
}
