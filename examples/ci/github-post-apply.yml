name: apply and audit
on:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write
concurrency: apply-prod
jobs:
  apply:
    runs-on: ubuntu-latest
    defaults:
      run: { working-directory: live/prod }
    env:
      TFFLAP_STORE: s3://acme-tfflap/history
      TFFLAP_KEY: ${{ secrets.TFFLAP_KEY }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - uses: aws-actions/configure-aws-credentials@v4
        with: { role-to-assume: "${{ vars.APPLY_ROLE }}", aws-region: us-east-1 }
      - run: curl -fsSL "${{ vars.TFFLAP_DOWNLOAD }}" | sudo tar -xz -C /usr/local/bin tfflap
      - run: terraform init -input=false && terraform plan -input=false -out=plan.bin
      - run: terraform apply -json plan.bin > apply.jsonl || { jq -r '."@message"' apply.jsonl; exit 1; }
      - run: >-
          tfflap audit --plan plan.bin --log apply.jsonl --settle 60s
          --format markdown --output "$GITHUB_STEP_SUMMARY"
