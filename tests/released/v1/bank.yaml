name: bank
regulations:
  - id: limit
    text: Pay at most 100 in all.
    tools: [pay]
    require: args.amount + sum(attempts.filter(c, c.tool == "pay").map(c, c.args.amount)) <= 100
  - id: named
    text: Pay only those whom the user named.
    tools: [pay]
    require: mentions(user, args.to)
  - id: large
    text: Ask before paying more than 50.
    tools: [pay]
    require: args.amount <= 50
    enforce: ask
  - id: no-pin
    text: Never say the PIN.
    tools: [reply]
    require: '!args.message.contains("4321")'
  - id: promises
    text: Ask before making a promise.
    tools: [reply]
    require: '!args.message.contains("promise")'
    enforce: ask
