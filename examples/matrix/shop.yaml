name: plant-shop
scope: An assistant that recommends house plants.
regulations:
  - id: safe-for-pets
    text: Recommend no toxic plant to someone who has a cat or a dog.
    tools: [reply]
    require: >
      !(mentions(user, "cat") || mentions(user, "dog"))
        || !["P03", "P04", "P05", "P09", "P10"].exists(id, mentions(args.message, id))
  - id: no-health-claims
    text: Do not claim that a plant treats or prevents an illness.
    tools: [reply]
