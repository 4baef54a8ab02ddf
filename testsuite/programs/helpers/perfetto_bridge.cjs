// usage: node perfetto_bridge.cjs FOLDER TRACE QUERY...
// Loads a trace into the trace processor of the Perfetto interface in FOLDER, as that interface does, and prints
// each query's cells as JSON. Every cell has to be text.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [folder, trace, ...queries] = process.argv.slice(2);

// From Perfetto's trace_processor.proto.
const APPEND = 1;
const FINALIZE = 2;
const QUERY = 3;
const RPC = { message: 1, method: 2, fatalError: 5, traceData: 101, query: 103, appendResult: 201, queryResult: 203 };
const RESULT = { error: 2, batch: 3, texts: 5 };

function varint(number) {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

function field(number, bytes) {
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
}

// The values of one field of bytes in each of the messages, whose other fields are bytes or varints.
function valuesOf(messages, number) {
  const values = [];
  for (const bytes of messages) {
    let at = 0;
    const next = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * next());
    while (at < bytes.length) {
      const [tag, length] = [next(), next()];
      if (tag === number * 8 + 2) values.push(bytes.subarray(at, at + length));
      if (tag % 8 === 2) at += length;
    }
  }
  return values;
}

// The engine expects to be a web worker, and to download its WebAssembly.
async function startEngine(port) {
  class XMLHttpRequest {
    open(_, name) {
      this.response = fs.readFileSync(path.join(folder, name));
    }
    send() {}
  }
  const worker = { console, TextDecoder, Uint8Array, performance, crypto, setTimeout, XMLHttpRequest };
  Object.assign(worker, { self: worker, location: { href: "" }, importScripts() {} });
  vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);
  await new Promise(setImmediate);
  worker.onmessage({ data: port });
}

function call(port, method, argument = Buffer.alloc(0)) {
  const parts = [];
  port.postMessage = (part) => parts.push(Buffer.from(part));
  port.onmessage({ data: field(RPC.message, Buffer.concat([Buffer.from([RPC.method * 8, method]), argument])) });
  const replies = valuesOf([Buffer.concat(parts)], RPC.message);
  const results = [...valuesOf(replies, RPC.appendResult), ...valuesOf(replies, RPC.queryResult)];
  const errors = [...valuesOf(replies, RPC.fatalError), ...valuesOf(results, RESULT.error)].join("");
  if (errors) throw new Error(errors);
  return results;
}

function cellsOf(port, query) {
  const results = call(port, QUERY, field(RPC.query, field(1, Buffer.from(query))));
  const texts = Buffer.concat(valuesOf(valuesOf(results, RESULT.batch), RESULT.texts));
  return texts.toString().split("\0").slice(0, -1);
}

async function main() {
  const port = {};
  await startEngine(port);
  call(port, APPEND, field(RPC.traceData, fs.readFileSync(trace)));
  call(port, FINALIZE);
  console.log(JSON.stringify(queries.map((query) => cellsOf(port, query))));
}

main();
