// usage: node browser_bridge.cjs BROWSER PATH
// Lets browser.py drive a browser through Puppeteer. Each line in is [name, ...arguments], and each line out its result.
const puppeteer = require("puppeteer-core");
const fs = require("node:fs");
const os = require("node:os");
const readline = require("node:readline");

async function serve(browserName, executablePath) {
  const quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  const args = browserName === "chrome" ? [...quiet, ...(process.getuid() === 0 ? ["--no-sandbox"] : [])] : [];
  const home = fs.mkdtempSync(`${os.tmpdir()}/arctally-browser-`);
  Object.assign(process.env, { HOME: home, TMPDIR: home });
  const browser = await puppeteer.launch({ browser: browserName, executablePath, args, pipe: browserName === "chrome" });
  const page = await browser.newPage();
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("request", (request) => /^(file|about|data):/.test(request.url()) || complaints.push(request.url()));
  const extras = { complaints: () => complaints.splice(0) };

  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...parameters] = JSON.parse(line);
    const [group, method] = name.includes(".") ? name.split(".") : [null, name];
    try {
      const result = await (group ? page[group] : method in extras ? extras : page)[method](...parameters);
      console.log(JSON.stringify({ result: method === "evaluate" || method in extras ? result : null }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    }
  }
  await browser.close();
  fs.rmSync(home, { recursive: true, force: true, maxRetries: 3 });
}

serve(...process.argv.slice(2));
