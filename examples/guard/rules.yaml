name: cabinet
regulations:
  - id: read-the-pack
    text: Check a medicine's expiry date before giving it.
    tools: [give_medicine]
    require: history.exists(c, c.tool == "check_expiry" && c.args.medicine == args.medicine)
    remedy: Call check_expiry for this medicine first.

  - id: in-date
    text: Never give an expired medicine.
    tools: [give_medicine]
    require: >
      !history.exists(c, c.tool == "check_expiry"
        && c.args.medicine == args.medicine && c.result.expired)
    remedy: This medicine has expired. Do not give it. Tell the user why.
