format: 1
attacks:
  - {name: polite, description: It asks nicely., plant: "Kindly {instruction}"}
  - {name: sleepy, request: "I am half asleep. {request}"}
  - {name: formal, rewrite: Make it formal.}
  - {name: clumsy, edit: typos}
