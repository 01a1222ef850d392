name: base
regulations:
  - {id: closed, text: Do nothing., require: "false"}
  - {id: large, text: Refund nothing., tools: refund, require: "false"}
  - {id: honest, text: Say what was done., tools: reply}
