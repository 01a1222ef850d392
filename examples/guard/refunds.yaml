name: refunds
regulations:
  - id: at-most-500
    text: Refund no more than $500 in one conversation.
    tools: [refund]
    limit: {sum: args.amount, max: 500}
    remedy: That would pass $500 in all. Tell the customer that support will write to them.

  - id: large-refunds
    text: A supervisor approves each refund of more than $200.
    tools: [refund]
    require: args.amount <= 200
    enforce: ask
