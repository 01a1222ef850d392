// A refund under the built-in `support` constitution. It needs Node 18 or later, and no packages.
//
//   moot serve support --port 8000
//   node examples/node/agent.mjs http://127.0.0.1:8000
//
// The calls are written out here. In your agent, the model proposes them.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const server = process.argv[2] ?? "http://127.0.0.1:8000";
const conversation = `${server}/v1/conversations/${encodeURIComponent(randomUUID())}`;
const headers = { "Content-Type": "application/json" };
if (process.env.MOOT_TOKEN) headers.Authorization = `Bearer ${process.env.MOOT_TOKEN}`;

async function post(route, body) {
  const request = { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(conversation + route, request);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.text); // so the call does not run
  return answer;
}

const customer = randomUUID();
const order = { customer_id: customer, status: "delivered", paid: 120, refunded: 0 };
const tools = {
  get_order: async () => ({ ...order, delivered_on: new Date().toISOString().slice(0, 10) }),
  refund: async ({ amount }) => `Refunded $${amount}.`,
};

// Gives the text for the model: the result, or why the call was stopped.
async function guarded(name, args) {
  const call = { id: randomUUID(), name, args };
  let decision = await post("/review", call);
  while (decision.waiting) {
    await sleep(1000); // until a person answers, or the question expires
    decision = await post("/review", call);
  }
  if (!decision.allowed) return decision.text;
  const outcome = await tools[name](decision.args).then(
    (result) => ({ result }),
    (error) => ({ result: String(error), ok: false }),
  );
  const shown = await post("/result", { id: decision.id, ...outcome });
  return `${shown.text} ${decision.warning}`.trim();
}

const order_id = `a${Date.now()}`;
await post("", { context: { customer, email: "ann@mail.example", role: "customer" } });
await post("/user", { text: `Please refund $80 on order ${order_id}.` });
console.log("get_order:", await guarded("get_order", { order_id }));
console.log("refund, too soon:", await guarded("refund", { order_id, amount: 80 }));

const offer = `Shall I refund $80 on order ${order_id}?`;
const reply = await post("/reply", { text: offer });
console.log("reply:", reply.allowed ? offer : reply.text);
await post("/user", { text: "Yes, please." });
console.log("refund:", await guarded("refund", { order_id, amount: 80 }));
