name: tfflap pull request check
on: pull_request
permissions:
  contents: read
  id-token: write
  pull-requests: write
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      TFFLAP_STORE: s3://acme-tfflap/history
      TFFLAP_KEY: ${{ secrets.TFFLAP_KEY }}
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - uses: aws-actions/configure-aws-credentials@v4
        with: { role-to-assume: "${{ vars.PLAN_ROLE }}", aws-region: us-east-1 }
      - run: curl -fsSL "${{ vars.TFFLAP_DOWNLOAD }}" | sudo tar -xz -C /usr/local/bin tfflap
      - run: tfflap scan live/prod --init --speculative --fail-on new --output comment.md --output tfflap.sarif
      - if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        run: gh pr comment ${{ github.event.number }} --body-file comment.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
      - if: ${{ !cancelled() && hashFiles('tfflap.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with: { sarif_file: tfflap.sarif }
