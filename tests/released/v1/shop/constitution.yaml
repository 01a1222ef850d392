format: 1
name: refunds
scope: A refund desk.
authority: The shop's owner.
extends: [base.yaml]
disable: [closed]
regulations:
  - id: returned-first
    text: Refund only goods that came back.
    tools: ["ref*"]
    require: >
      latest(history.filter(c, c.tool == "look_up" && c.args.order == args.order))
        .exists(c, c.result.returned)
    enforce: block
    remedy: Call look_up first.
    examples:
      - history: [{tool: look_up, args: {order: b2}, result: {returned: true}}]
        allow: &refund {tool: refund, args: {order: b2}}
      - name: the look-up failed
        user: Refund B2.
        history: [{tool: look_up, args: {order: b2}, result: "Error: no", status: failed}]
        stop: *refund
  - id: large
    override: true
    text: Ask before refunds pass 50.
    tools: [refund]
    require: args.amount + sum(attempts.filter(c, c.tool == "refund").map(c, c.args.amount)) <= 50
    enforce: ask
  - id: named
    text: Keep to the user's orders.
    tools: [look_up, cancel]
    optional: true
    require: mentions(user, args.order) && size(user_messages) > 0 && tool != ""
    enforce: warn
    examples:
      - user: [Hello., Where is B2?]
        allow: {tool: look_up, args: {order: b2}}
