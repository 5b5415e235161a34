// Prints a flag's evaluation by OpenFeature's own provider: node flags.js URL FLAG

import { OFREPProvider } from "@openfeature/ofrep-provider";
import { OpenFeature } from "@openfeature/server-sdk";

const [baseUrl, flag] = process.argv.slice(2);
await OpenFeature.setProviderAndWait(new OFREPProvider({ baseUrl }));
console.log(JSON.stringify(await OpenFeature.getClient().getObjectDetails(flag, {}, { targetingKey: "ada", plan: "free" })));
