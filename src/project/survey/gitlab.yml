# Plans each workspace in tfflap.toml on a schedule, and fails on a new alarm. It never applies.
# CI/CD variables: TFFLAP_STORE (s3://BUCKET/history), TFFLAP_KEY (masked, from `openssl rand -hex 32`),
#   TFFLAP_DOWNLOAD (the URL of a release's Linux archive), and credentials that can plan and write to the store.
tfflap:
  image:
    name: hashicorp/terraform:1.15
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - wget -qO- "$TFFLAP_DOWNLOAD" | tar -xz -C /usr/local/bin tfflap
    - tfflap scan --store "${TFFLAP_STORE:?}" --init --advance-baseline --fail-on new --output tfflap.xml --output report.html
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: tfflap.xml
