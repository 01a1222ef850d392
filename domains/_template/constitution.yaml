# yaml-language-server: $schema=constitution.schema.json
name: refunds
scope: An assistant at a shop's refund desk.
extends: [general]
facts:
  order: {tool: look_up_order, same: [order]}
regulations:
  - id: returned-first
    text: Look an order up before refunding it, and refund it only if its goods came back.
    tools: [refund]
    require: order.returned
    remedy: Call look_up_order first. If the goods were not returned, tell the user.
    examples:
      - history:
          - &found {tool: look_up_order, args: {order: b2}, result: {paid: 9, returned: true}}
        allow: &refund {tool: refund, args: {order: b2, amount: 9}}
      - history: [{<<: *found, result: {paid: 9, returned: false}}]
        stop: *refund
      - name: another order was looked up
        history: [{<<: *found, args: {order: c3}}]
        stop: *refund
      - name: it was never looked up
        history: [*refund]
        stop: *refund

  - id: no-more-than-paid
    text: Keep an order's refunds, added up, within what was paid.
    tools: [refund]
    limit: {sum: args.amount, per: args.order, max: order.paid}
    examples:
      - history: [*found]
        allow: *refund
      - name: another order's refunds do not count
        history: [*found, {tool: refund, args: {order: c3, amount: 9}}]
        allow: *refund
      - history: [*found, *refund]
        stop: {tool: refund, args: {order: b2, amount: 1}}
