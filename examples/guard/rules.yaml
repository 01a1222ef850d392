name: cabinet
regulations:
  - id: in-date
    text: Check a medicine's expiry date before giving it, and never give an expired one.
    tools: [give_medicine]
    require: >
      history.exists(c, c.tool == "check_expiry"
        && c.args.medicine == args.medicine && !c.result.expired)
    remedy: Call check_expiry first. If it has expired, do not give it, and tell the user why.
