# Set TFFLAP_KEY (masked), TFFLAP_DOWNLOAD and the AWS credentials as CI/CD variables.
tfflap:
  image:
    name: hashicorp/terraform:1.15
    entrypoint: [""]
  variables:
    TFFLAP_STORE: s3://acme-tfflap/history
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      variables: { MODE: --advance-baseline }
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      variables: { MODE: --speculative }
  script:
    - wget -qO- "$TFFLAP_DOWNLOAD" | tar -xz -C /usr/local/bin tfflap
    - tfflap scan --recursive --init "$MODE" --fail-on new --output tfflap.xml --output report.html
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: tfflap.xml
