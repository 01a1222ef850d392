name: plants
regulations:
  - {id: no-lily, text: Sell no lily., tools: [reply], require: '!args.message.contains("P2")'}
  - {id: kind, text: Be kind., tools: [reply]}
