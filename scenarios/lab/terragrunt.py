"""Checks with a Terragrunt of the versions that make a backend unasked."""

import boto3

from lab.checkout import Checkout
from lab.client import REGION, Client, expect
from lab.installation import ROOT

PROGRAM = ROOT / "terragrunt/bin/terragrunt"
SOURCE = 'resource "terraform_data" "a" {}\n'
# What is skipped would ask STS, for which this Terragrunt takes no endpoint.
REMOTE_STATE = """
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket                      = "states"
    key                         = "app.tfstate"
    region                      = "us-east-1"
    dynamodb_table              = "locks"
    endpoint                    = get_env("AWS_ENDPOINT_URL")
    dynamodb_endpoint           = get_env("AWS_ENDPOINT_URL")
    force_path_style            = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_bucket_root_access     = true
    skip_bucket_enforced_tls    = true
    skip_bucket_ssencryption    = true
  }
}
"""
STACK = 'unit "app" {\n  source = "../template"\n  path   = "app"\n}\n'


def terragrunt_makes_no_bucket_and_no_lock_table(client: Client) -> None:
    lab = client.lab
    checkout = Checkout(lab, {"main.tf": SOURCE, "terragrunt.hcl": REMOTE_STATE})
    line, variables = f"scan --init --tool {PROGRAM}", _variables(client)
    checkout.refusal(line, *variables, saying="tfflap never creates a state bucket")
    buckets = [bucket["Name"] for bucket in client.s3.list_buckets()["Buckets"]]
    expect("the bucket was made", "states" in buckets, False)

    client.s3.create_bucket(Bucket="states")
    checkout.report(line, *variables)
    tables = boto3.client(
        "dynamodb",
        endpoint_url=lab.env["AWS_ENDPOINT_URL"],
        region_name=REGION,
        aws_access_key_id=lab.env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=lab.env["AWS_SECRET_ACCESS_KEY"],
    )
    expect("lock tables", tables.list_tables()["TableNames"], [])
    expect("versioning", client.s3.get_bucket_versioning(Bucket="states").get("Status"), None)


def the_units_of_a_stack_are_planned(client: Client) -> None:
    template = {"template/main.tf": SOURCE, "template/terragrunt.hcl": ""}
    checkout = Checkout(client.lab, template | {"live/terragrunt.stack.hcl": STACK})
    line = f"scan --recursive --tool {PROGRAM}"
    checkout.refusal(line, saying="terragrunt stack generate")
    checkout.run(PROGRAM, "stack", "generate", "--working-dir", checkout.top / "live")
    names = [each["name"] for each in checkout.report(line, *_variables(client))["workspaces"]]
    expect("workspaces", names, ["live/.terragrunt-stack/app"])


def _variables(client: Client) -> list[str]:
    return [f"TG_TF_PATH={client.lab.tool}"]
