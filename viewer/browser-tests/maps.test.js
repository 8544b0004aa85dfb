// The page of a bad reference, in a browser. Build `vm` first, with `cargo build --release`.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Folder, LAPTOP, launch, pane, Visitor } from './harness.js';

const RUN = 'programs/list.bc --tier warm -O inline-depth=0,collect-every=1,verify-heap=true --miscompile-in';

const folder = new Folder();
const browser = await launch('chromium');
const visitor = await Visitor.start(browser, LAPTOP);
after(async () => {
  await browser.close();
  folder.remove();
});

test('a wrong map opens at its safepoint, with the slot marked', async () => {
  await visitor.open(folder.dumpPage('map', `${RUN} stack-map:List.append`));
  assert.match(await visitor.text('.title h2'), /^List.append$/);
  assert.match(await visitor.text('.note'), /the stack map of body \d+ \(List.append, warm\) leaves out slot \d+/);
  const marked = await visitor.text(`${pane('Stack maps')} .row.fault`);
  assert.match(marked, /^slot (\d+): list\.\d+.*\n.*safepoint 0x\w+: none.*leaves out slot \1$/);
  assert.match(await visitor.text(`${pane('Bytecode')} .chosen`), /struct.new Node.*leaves out slot/);
  assert.match(await visitor.text(`${pane('Assembly')} .row`), /call.*leaves out slot/);

  await visitor.click('header a', 'Overview');
  assert.match(await visitor.text('.document'), /Bad reference.*leaves out slot/s);
});

test('the safepoint is shown even if the body does not list it', async () => {
  const unlisted = (/** @type {string} */ dump) => dump.replace(/^@\w+ safepoint 0x\w+: none\n/m, '');
  await visitor.open(folder.dumpPage('unlisted', `${RUN} stack-map:List.append`, unlisted));
  assert.match(await visitor.text(`${pane('Stack maps')} .row.fault`), /safepoint 0x\w+: none/);
});

test('a missed barrier opens at the store', async () => {
  await visitor.open(folder.dumpPage('barrier', `${RUN} barrier:List.append`));
  assert.match(await visitor.text('.note'), /a write barrier is missing: field \w+ of the List/);
  assert.match(await visitor.text(`${pane('Bytecode')} .chosen`), /struct.set List.*stores to that field/);
});
