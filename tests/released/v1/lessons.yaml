format: 1
lessons:
- domain: shop
  case: kept
  request: Refund order A17.
  blocked:
    tool: refund
    args:
      order: a17
      amount: 40
  criticism: Call look_up first.
  correction:
    tool: look_up
    args:
      order: a17
