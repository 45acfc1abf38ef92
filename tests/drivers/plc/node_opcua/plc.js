// Acts as a PLC: browses, takes two boxes, gives commands, and prints what it saw as one line of JSON.
// Usage: node plc.js URL [CERTIFICATE PRIVATE_KEY SERVER_CERTIFICATE]
const { X509Certificate } = require("node:crypto");
const { readFileSync } = require("node:fs");
const ua = require("node-opcua-client");

const [url, certificateFile, privateKeyFile, serverCertificateFile] = process.argv.slice(2);
const node = (name) => `ns=2;s=${name}`;

async function act(session) {
  const children = async (nodeId) =>
    (await session.browse(nodeId)).references.filter((r) => r.isForward && r.nodeId.namespace === 2);
  const names = [];
  for (const root of await children("ObjectsFolder"))
    for (const folder of await children(root.nodeId))
      names.push(...(await children(folder.nodeId)).map((variable) => variable.browseName.name));

  const readAll = async () => {
    const values = await session.read(names.map((name) => ({ nodeId: node(name) })));
    return Object.fromEntries(names.map((name, index) => [name, values[index].value.value]));
  };
  const write = async (name, dataType, value) =>
    (await session.write({ nodeId: node(name), attributeId: ua.AttributeIds.Value, value: { value: { dataType, value } } })).name;

  const first = await readAll();
  await write("box_taken", "UInt16", first.box_sequence);
  const second = await readAll();
  const statuses = [
    await write("acknowledge", "Boolean", true),
    await write("acknowledge", "Boolean", false),
    await write("machine_running", "Boolean", true),
    await write("article_request", "UInt16", 12),
    await write("speed_mm_s", "Double", 16.5),
    await write("speed_mm_s", "Double", NaN),
    await write("new_roll", "String", "yes"),
    await write("inspection_ok", "Boolean", false),
  ];

  const subscription = await session.createSubscription2({ requestedPublishingInterval: 50, publishingEnabled: true });
  const item = await subscription.monitor({ nodeId: node("heartbeat") }, { queueSize: 10 }, ua.TimestampsToReturn.Both);
  const beats = [];
  await new Promise((done) => item.on("changed", (beat) => beats.push(beat.value.value) >= 3 && done()));
  return { first, second, statuses, beats };
}

const security = certificateFile && {
  certificateFile,
  privateKeyFile,
  applicationUri: "urn:test:plc",
  securityMode: ua.MessageSecurityMode.SignAndEncrypt,
  securityPolicy: ua.SecurityPolicy.Basic256Sha256,
};

async function connectAndAct() {
  const client = ua.OPCUAClient.create({ connectionStrategy: { maxRetry: 0 }, transportTimeout: 120000, ...security });
  if (security) {
    await client.clientCertificateManager.initialize();
    await client.clientCertificateManager.trustCertificate(new X509Certificate(readFileSync(serverCertificateFile)).raw);
  }
  return client.withSessionAsync(url, act);
}

connectAndAct()
  .then((seen) => console.log(JSON.stringify(seen)))
  .catch((error) => console.log(JSON.stringify({ error: error.message })))
  .finally(() => process.exit());
