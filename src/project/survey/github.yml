# Plans each workspace in tfflap.toml every night, and fails on a new alarm. It never applies.
# Variables: TFFLAP_STORE (s3://BUCKET/history), TFFLAP_DOWNLOAD (the URL of a release's Linux archive),
#   PLAN_ROLE (an AWS role that can plan, and write to the store) and AWS_REGION.
# Secrets: TFFLAP_KEY (from `openssl rand -hex 32`), and TFFLAP_WEBHOOK_URL if you want the news posted.
name: tfflap nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
  id-token: write
jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - uses: aws-actions/configure-aws-credentials@v4
        with: { role-to-assume: "${{ vars.PLAN_ROLE }}", aws-region: "${{ vars.AWS_REGION }}" }
      - run: curl -fsSL "${{ vars.TFFLAP_DOWNLOAD }}" | sudo tar -xz -C /usr/local/bin tfflap
      - run: >-
          tfflap scan --store "${TFFLAP_STORE:?}" --init --advance-baseline --fail-on new
          --format markdown --output "$GITHUB_STEP_SUMMARY" --output report.html
        env:
          TFFLAP_STORE: ${{ vars.TFFLAP_STORE }}
          TFFLAP_KEY: ${{ secrets.TFFLAP_KEY }}
          TFFLAP_WEBHOOK_URL: ${{ secrets.TFFLAP_WEBHOOK_URL }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: tfflap, path: report.html }
