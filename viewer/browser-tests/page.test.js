// The viewer's page in a browser. Build `vm` first, with `cargo build --release`.

import assert from 'node:assert/strict';
import { after, describe } from 'node:test';
import { Folder, inBrowser, LAPTOP, pane, SMALL } from './harness.js';

const HOSTILE = '</script><!--<img/src=x/onerror=document.title=1>&amp;';
const TABS = ['code', 'passes', 'graph', 'decisions', 'profile', 'options'];

const folder = new Folder();
const CRASH = 'programs/surprise.bc --crash-in Shop.price --crash-after 5000 -O inline-tiny=40';
const crash = folder.dumpPage('crash', `${CRASH} -O unroll=false`);
const run = folder.page('run', 'explore programs/surprise.bc --sync', '10000000');
const LIST = 'programs/list.bc --sync -O collect-every=1000';
const collecting = folder.page('collecting', `explore ${LIST}`);
const collected = folder.dumpPage('collected', `${LIST} --dump events=vmstop,file=collected.xml`);
after(() => folder.remove());

/** @import { Check } from './harness.js' */

/** These run at each size, and in Firefox. @type {Record<string, Check>} */
const JOURNEYS = {
  async 'the timeline tells the story, and leads to the guard'(visitor) {
    await visitor.open(run);
    const story = /starts in the interpreter.*1 guard; inlines.*\(OSR\).*fails, 50 times.*invalid.*0 guards.*replaces/s;
    assert.match(await visitor.text('.story td'), story);
    assert.match(await visitor.text('.lane.method .span'), /^interpreted\n.*hot body.*\n.*hot body/s);
    assert.match(await visitor.text('.lane.thread .span'), /Shop.takings/);

    await visitor.drag('.track.axis', -200);
    const zoomed = await visitor.view();
    assert.match(zoomed.address, /from=.*to=/);
    await visitor.reload();
    assert.deepEqual(await visitor.view(), zoomed);
    await visitor.back();

    await visitor.click('.flag', '50 deopts');
    assert.match(await visitor.text(`${pane('Source')} .chosen`), /13 +rate = div quantity, 20/);
    assert.match(await visitor.text(`${pane('IR')} .chosen`), /deopt unseen-block/);
    assert.match(await visitor.text('.details'), /its guard failed 50 times/);
    await visitor.click('.tabs a', 'compare');
    await visitor.page.select('[aria-label="What to compare"]', 'decisions');
    await visitor.settle();
    await visitor.press('n');
    assert.match(await visitor.text('.row.removed'), /prune in Shop.price at 3/);
    assert.doesNotMatch(await visitor.text('.row.removed, .row.added'), /inline Shop.order/);
  },

  async 'the timeline shows collections, and lists them once few are in view'(visitor) {
    await visitor.open(collecting);
    assert.match(await visitor.text('.toolbar'), /; 800 collections/);
    assert.match(await visitor.text('.lane.collector .name'), /^Collector.*to .*iB/);
    const titles = await visitor.page.$$eval('.collector .span', bars => bars.map(bar => bar.getAttribute('title')));
    assert.match(titles[0] ?? '', /^Collection 1 \(young\): 15.6 KiB to 15.6 KiB, in [\d.]+ ms$/);
    assert.match(await visitor.text('.story td'), /gets body/);
    assert.doesNotMatch(await visitor.text('.story td'), /Collection/);

    assert.ok((await visitor.box('.collector polyline')).width > (await visitor.box('.collector .track')).width / 2);
    const [, time] = /<collection number="\d+" time="(\d+)"/.exec(folder.read('collected.xml')) ?? [];
    await visitor.open(`${collected}#timeline?from=${Number(time) / 1e6 - 0.001}&to=${Number(time) / 1e6 + 0.001}`);
    assert.match(await visitor.text('.story td'), /Collection 545 \(young\)/);
    assert.match(await visitor.text('main'), /lost 544 earlier collections/);
  },

  async 'a line of source leads to its machine code, and back'(visitor) {
    await visitor.open(crash);
    await visitor.choose('Source', 'quantity = rem');
    assert.match(await visitor.text(`${pane('Assembly')} .chosen`), /idiv/);
    await visitor.choose('Source', 'half = div');
    await visitor.choose('Assembly', 'idiv');
    assert.match(await visitor.text(`${pane('Source')} .chosen`), /^27 +quantity = rem number, largest$/);
    assert.match(await visitor.text('.details'), /surprise.bc:27\), inlined in Shop.takings/);
  },

  async 'a reload and Back keep the view'(visitor) {
    await visitor.open(crash);
    const atFault = await visitor.view();
    await visitor.click(`${pane('Bytecode')} .row`, 'large = ge');
    await visitor.page.select('[aria-label="Pass"]', 'egraph');
    await visitor.page.$eval(`${pane('Assembly')} .scroller`, scroller => scroller.scrollTo(0, 38));
    await visitor.settle();
    const inCode = await visitor.view();
    await visitor.reload();
    assert.deepEqual(await visitor.view(), inCode);

    await visitor.click('.tabs a', 'decisions');
    await visitor.type('.toolbar input', 'prune-size');
    const rows = await visitor.texts('tbody tr');
    await visitor.click('.tabs a', 'graph');
    await visitor.click('.block', 'b0');
    const inGraph = await visitor.view();
    await visitor.reload();
    assert.deepEqual(await visitor.view(), inGraph);
    await visitor.back();
    await visitor.back();
    assert.deepEqual(await visitor.texts('tbody tr'), rows);
    assert.ok(rows.length > 0 && rows.every(row => row.includes('prune-size')));
    await visitor.back();
    assert.deepEqual(await visitor.view(), inCode);

    for (const link of ['#top h1 a', '#side .entry']) {
      if ((await visitor.texts(link)).length === 0) await visitor.click('#top button');
      await visitor.choose('Bytecode', 'total = add');
      await visitor.click(link, 'Shop.price');
      assert.equal((await visitor.view()).address, atFault.address);
      assert.match(await visitor.text(`${pane('Assembly')} .fault`), /mov \[rax\], rax/);
    }
  },

  async 'nothing is cut off, and the parts can be resized'(visitor) {
    await visitor.open(crash);
    for (const address of ['timeline', 'guards', 'overview', ...TABS.map(tab => `1/${tab}`)]) {
      await visitor.visit(address);
      const cutOff = await visitor.page.$$eval('html, h1, h2, footer, .toolbar, .title, .details, .document, h3', all =>
        all.filter(part => part.scrollWidth > part.clientWidth).map(part => part.textContent.slice(0, 60)),
      );
      assert.deepEqual(cutOff, [], address);
    }
    await visitor.visit('1/code');
    const { width } = await visitor.box(pane('Source'));
    await visitor.drag('.across > .handle', 100);
    await visitor.reload();
    assert.ok(Math.abs((await visitor.box(pane('Source'))).width - width - 100) < 3);
    const before = await visitor.box('main');
    await visitor.click('#top button');
    assert.equal(Math.abs((await visitor.box('main')).width - before.width), 220);
    await visitor.click('.toggles button', 'IR');
    assert.deepEqual(await visitor.texts(pane('IR')), []);
  },
};

/** These run once. @type {Record<string, Check>} */
const DETAILS = {
  async 'one line of each listing is the fault, and injected code is called so'(visitor) {
    await visitor.open(crash);
    const mul = 'price = mul quantity, unit';
    assert.deepEqual(await visitor.texts('.row.fault code'), [mul, mul, 'injected.crash', 'mov [rax], rax']);
    assert.deepEqual(await visitor.texts('.row.fault .chip'), ['injected', 'injected']);
    assert.match(await visitor.text(`${pane('IR')} .fault-site`), /= mul/);
    await visitor.page.select('[aria-label="Pass"]', 'ilgen');
    assert.match(await visitor.text(`${pane('IR')} .fault code`), /^store.* (v\d+), \1.*$/);
  },

  async 'where a pass has copied the site of the fault, no one copy is blamed'(visitor) {
    await visitor.open(folder.dumpPage('unrolled', CRASH));
    assert.ok((await visitor.texts(`${pane('IR')} .fault-site code`)).includes('injected.crash'));
    assert.deepEqual(await visitor.texts(`${pane('IR')} .fault code`), []);
    assert.deepEqual(await visitor.texts(`${pane('Assembly')} .fault code`), ['mov [rax], rax']);
  },

  async 'a C program is followed from its trap to its source'(visitor) {
    await visitor.open(
      folder.page('c', 'explore tests/lines/divides-O2.wasm --tier hot --source tests/lines', '50000'),
    );
    await visitor.click('#top h1 a');
    assert.deepEqual(await visitor.texts(`${pane('Source')} .fault .margin`), ['4']);
    assert.match(await visitor.text(`${pane('Source')} .fault code`), /cake \/ guests/);
    assert.match(await visitor.text(`${pane('IR')} .fault code`), /^\S+ = div [^\n]*$/);
    assert.deepEqual(await visitor.texts('.row .chip.bad'), []);
    // The division on that line may have samples. The trap, which runs once, has none.
    assert.match(await visitor.text(`${pane('Assembly')} .fault code`), /ud2/);
    assert.deepEqual(await visitor.texts(`${pane('Assembly')} .fault .heat[title]`), []);
    await visitor.click(`${pane('Source')} .fault`);
    assert.match(await visitor.text(`${pane('Assembly')} .chosen`), /div/);
  },

  async 'source, bytecode and assembly each add up to the heat of the body'(visitor) {
    await visitor.page.setViewport({ width: 2400, height: 2400 });
    await visitor.open(run);
    await visitor.click('#side .entry');
    const expected = Number((await visitor.text('.key.heat')).replace(/\D/g, ''));
    for (const name of ['Source', 'Bytecode', 'Assembly']) {
      const titles = await visitor.page.$$eval(`${pane(name)} .heat[title]`, all =>
        all.map(cell => cell.getAttribute('title')),
      );
      const total = titles.reduce((sum, title) => sum + Number(title?.replace(/\D/g, '')), 0);
      assert.ok(total > 0 && total === expected, `${name}: ${total} of ${expected}`);
    }
  },

  async 'a decision leads to its counts, its callee and its option'(visitor) {
    await visitor.open(`${crash}#1/decisions?filter=never-ran`);
    await visitor.click('td a', 'counts');
    assert.match(await visitor.text('tr.chosen'), /^[^\n]*br_unless large, done.*not_taken: 0$/);
    await visitor.visit('1/decisions?filter=Shop.price+in');
    assert.match(await visitor.text('tbody tr'), /size\s\d+/);
    await visitor.click('td a', 'counts');
    assert.match(await visitor.text('tr.chosen'), /^Shop.order [\d,]+ calls$/);
    await visitor.back();
    await visitor.click('td a', 'callee');
    assert.match(await visitor.text(`${pane('Bytecode')} .chosen`), /price = mul/);
    await visitor.back();
    await visitor.click('td a', 'inline-tiny=40');
    assert.match(await visitor.text('tr.chosen'), /^inline-tiny40 default 12/);
  },

  async 'the keyboard chooses lines and blocks, and keeps its focus'(visitor) {
    await visitor.open(crash);
    await visitor.page.focus(`${pane('Bytecode')} .scroller`);
    await visitor.press('ArrowDown');
    assert.match(await visitor.text(`${pane('Source')} .chosen`), /large = ge/);
    await visitor.page.focus('[data-focus="tab graph"]');
    await visitor.press('Enter');
    assert.deepEqual(await visitor.texts(':focus'), ['graph']);
    assert.match(await visitor.text('footer'), /back edge.*cold block/);

    await visitor.visit('1/graph/bytecode?site=0000');
    assert.equal((await visitor.page.$$('path.edge')).length, 3);
    await visitor.page.focus('.graph');
    await visitor.press('ArrowDown');
    assert.match(await visitor.text('.block.chosen'), /^next/);

    await visitor.visit('1/passes/constant-phis');
    await visitor.press('ArrowRight');
    await visitor.press('n');
    assert.match(await visitor.text('.step.current'), /^egraph \+\d+ −\d+$/);
    assert.deepEqual(new Set(await visitor.texts('.removed .sign, .added .sign')).has('−'), true);
    assert.match(await visitor.text('footer'), /− removed\+ added/);
  },

  async 'find sees offsets and remarks, and counts'(visitor) {
    await visitor.open(crash);
    const [offset] = await visitor.texts(`${pane('Assembly')} .fault .margin`);
    await visitor.type(`${pane('Assembly')} input`, `0x${offset} mov`);
    assert.deepEqual(await visitor.texts(`${pane('Assembly')} .cursor code`), ['mov [rax], rax']);
    await visitor.type(`${pane('Bytecode')} input`, 'not_taken');
    assert.equal(await visitor.text(`${pane('Bytecode')} output`), '1/2');
    await visitor.press('Enter');
    assert.equal(await visitor.text(`${pane('Bytecode')} output`), '2/2');
  },

  async 'the numbers in the margins have a contrast of 4.5 in both themes'(visitor) {
    for (const value of ['light', 'dark']) {
      await visitor.page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value }]);
      await visitor.open(crash);
      const contrasts = await visitor.page.$$eval('.row .site', all => {
        const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d'));
        /** That of colours that are painted over one another. @param {string[]} colours */
        const luminance = (...colours) => {
          for (const colour of [getComputedStyle(document.body).backgroundColor, ...colours]) {
            canvas.fillStyle = colour;
            canvas.fillRect(0, 0, 1, 1);
          }
          const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(
            v => ((v / 255 + 0.055) / 1.055) ** 2.4,
          );
          return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
        };
        return all.map(site => {
          const { backgroundColor } = getComputedStyle(site.parentElement ?? site);
          const ratio = luminance(getComputedStyle(site).color) / luminance(backgroundColor);
          return Math.max(ratio, 1 / ratio);
        });
      });
      assert.ok(contrasts.length > 0 && Math.min(...contrasts) >= 4.5, `${value}: ${Math.min(...contrasts)}`);
    }
  },

  async 'what the page says of a re-run is true'(visitor) {
    const atEnd = '--dump events=vmstop,methods=Shop.takings,replay=live';
    await visitor.open(`${folder.dumpPage('live', `programs/surprise.bc --sync --tier hot ${atEnd}`)}#1/options`);
    assert.match(await visitor.text('.toolbar'), /^The live options/);
    await visitor.open(`${folder.dumpPage('counts', `${CRASH} --dump replay=live`)}#1/profile`);
    assert.match(await visitor.text('.toolbar'), /^The live counts/);

    const inCompiler = 'programs/fib.bc --tier warm --crash-in emit:Fib.fib';
    await visitor.open(folder.dumpPage('emit', inCompiler));
    assert.deepEqual((await visitor.texts('.step')).slice(-3), ['lower', 'regalloc', 'emit crashed']);
    assert.equal(await visitor.text('.step.current'), 'regalloc');
    const hang = `${inCompiler} --crash-kind hang -O compile-timeout=500 --dump step-time=0.5`;
    await visitor.open(folder.dumpPage('hang', hang));
    assert.match(await visitor.text('.note'), /hung again/);
    assert.doesNotMatch(await visitor.text('.note'), /did not do/);

    await visitor.open(folder.dumpPage('torn', CRASH, dump => dump.slice(0, dump.indexOf('<pass name="egraph"'))));
    for (const address of ['timeline', 'guards', 'overview', ...TABS.map(tab => `1/${tab}`)]) {
      await visitor.visit(address);
      assert.match(await visitor.text('.note'), /torn/, address);
    }
  },

  async 'names and source stay text on every screen'(visitor) {
    folder.write('hostile.wat', `(module (func $"${HOSTILE}" (export "_start")\n  unreachable)) ;; ${HOSTILE}`);
    await visitor.open(folder.page('hostile', 'explore hostile.wat --tier warm'));
    for (const address of ['overview', ...TABS.map(tab => `1/${tab}`), 'timeline', '1/code']) {
      await visitor.visit(address);
      assert.ok((await visitor.text('main')).includes(HOSTILE), address);
      assert.equal(await visitor.page.$('img'), null);
    }
    assert.ok((await visitor.text(pane('Source'))).includes(`;; ${HOSTILE}`));
  },

  async 'a large body is compressed, and opens like any other'(visitor) {
    const lines = Array.from({ length: 1500 }, (_, index) => `x = rotl x, ${index}\nx = xor x, n\n`);
    folder.write('large.bc', `method main(n: i64)\nlocal x: i64\n${lines.join('')}call print_i64(x)`);
    await visitor.open(`${folder.page('large', 'explore large.bc --tier warm', '7')}#1/code`);
    assert.ok(await visitor.page.$('#compilation-0[type="application/zlib"]'));
    await visitor.choose('Source', 'rotl x, 1499');
    assert.match(await visitor.text(`${pane('Bytecode')} .chosen`), /2998 +x = rotl x, 1499/);
    assert.ok((await visitor.page.$$('.row')).length < 400);
  },
};

describe('the page', { concurrency: 2 }, () => {
  inBrowser('chromium', [
    [SMALL, JOURNEYS],
    [LAPTOP, JOURNEYS],
    [LAPTOP, DETAILS],
  ]);
  inBrowser('firefox', [[LAPTOP, JOURNEYS]]);
});
