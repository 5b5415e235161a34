// Ranks, rewards and makes a mistake with Microsoft's client. Prints the answers as JSON.
const personalizer = require("@azure-rest/ai-personalizer").default;

async function main(endpoint, key) {
  const client = personalizer(endpoint, { key });
  const rank = (actions) => client.path("/rank").post({ body: { actions } });
  const ranked = await rank([{ id: "soup", features: [{ hot: true }] }]);
  const event = client.path("/events/{eventId}/reward", ranked.body.eventId);
  return [ranked, await event.post({ body: { value: 1 } }), await rank([])];
}

main(...process.argv.slice(2)).then((answers) =>
  console.log(JSON.stringify(answers.map(({ status, headers, body }) => ({ status, headers, body })))),
);
