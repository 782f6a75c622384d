name: tfflap nightly
on:
  schedule:
    - cron: "17 2 * * *"
permissions:
  contents: read
  id-token: write
env:
  TFFLAP_STORE: s3://acme-tfflap/history
  TFFLAP_KEY: ${{ secrets.TFFLAP_KEY }}
jobs:
  scan:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: hashicorp/setup-terraform@v3
        with: { terraform_wrapper: false }
      - uses: aws-actions/configure-aws-credentials@v4
        with: { role-to-assume: "${{ vars.PLAN_ROLE }}", aws-region: us-east-1 }
      - run: curl -fsSL "${{ vars.TFFLAP_DOWNLOAD }}" | sudo tar -xz -C /usr/local/bin tfflap
      - run: tfflap scan --recursive --init --shard ${{ matrix.shard }}/${{ strategy.job-total }}
  report:
    needs: scan
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # to name the commit that began a problem
      - uses: aws-actions/configure-aws-credentials@v4
        with: { role-to-assume: "${{ vars.PLAN_ROLE }}", aws-region: us-east-1 }
      - run: curl -fsSL "${{ vars.TFFLAP_DOWNLOAD }}" | sudo tar -xz -C /usr/local/bin tfflap
      - run: >-
          tfflap analyze --config . --advance-baseline --fail-on new
          --format markdown --output "$GITHUB_STEP_SUMMARY" --output report.html
        env:
          TFFLAP_WEBHOOK_URL: ${{ secrets.TFFLAP_WEBHOOK_URL }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: { name: tfflap, path: report.html }
