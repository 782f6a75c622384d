# The server needs tfflap on its PATH, and TFFLAP_STORE and TFFLAP_KEY in its environment.
repos:
  - id: /.*/
    workflow: tfflap
workflows:
  tfflap:
    plan:
      steps:
        - init
        - plan
        - show
        - run: TF_WORKSPACE="$WORKSPACE" tfflap analyze "$SHOWFILE" --store "$TFFLAP_STORE" --config . --fail-on new
    apply:
      steps:
        - apply
        - run: TF_WORKSPACE="$WORKSPACE" tfflap record "$SHOWFILE" --applied
