// The pages of one body: what they claim of its source and its counts, and where they open.

import assert from 'node:assert/strict';
import { after } from 'node:test';
import { Folder, inBrowser, LAPTOP, pane, SMALL } from './harness.js';

/** @import { Check } from './harness.js' */

const folder = new Folder();
const CRASH = 'programs/surprise.bc --crash-in Shop.price --crash-after 5000 -O inline-tiny=40';
const crash = folder.dumpPage('crash', CRASH);
after(() => folder.remove());

const WHOLE = { width: 2400, height: 2400 };
const AT_TRAP = '--tier hot --dump events=trap,file=trap.xml -- 9';

/** `std::map<std::string, std::string>::operator[]`, and `T count(T, T, T)` for strings. */
const CPP_NAMES = [
  '_ZNSt3__23mapINS_12basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEES6_NS_4lessIS6_EENS4_INS_4pairIKS6_S6_EEEEEixERSA_',
  '_Z5countINSt3__212basic_stringIcNS0_11char_traitsIcEENS0_9allocatorIcEEEEET_S7_S7_S7_',
];

/** @type {Record<string, Check>} */
const CHECKS = {
  async 'the prologue and the register allocator’s moves belong to no line, and nor do their samples'(visitor) {
    await visitor.page.setViewport(WHOLE);
    await visitor.open(folder.page('fib', 'explore programs/fib.bc --tier warm', '38'));
    await visitor.click('#side .entry', 'Fib.fib');
    const unlinked = await visitor.texts(`${pane('Assembly')} .row:not(.linked) code`);
    assert.deepEqual(unlinked.slice(0, 2), ['push rbp', 'mov rbp, rsp']);
    assert.ok(unlinked.slice(3).some(text => /^mov r\w+, r\w+$/.test(text)));
    assert.match(await visitor.text(`${pane('Assembly')} .linked code`), /call/);

    /** @param {string} rows */
    const samples = async rows => {
      const titles = await visitor.page.$$eval(`${rows} .heat[title]`, all =>
        all.map(cell => cell.getAttribute('title')),
      );
      return titles.reduce((sum, title) => sum + Number(title?.replace(/\D/g, '')), 0);
    };
    const withoutLine = await samples(`${pane('Assembly')} .row:not(.linked)`);
    assert.ok(withoutLine > 0);
    assert.equal(await samples(`${pane('Source')} .heading`), withoutLine);
  },

  async 'a fault in the prologue makes no line of the source red'(visitor) {
    /** @param {string} dump */
    const inPrologue = dump => dump.replace(/(<frame [^>]*offset=")\w+/, '$10x1');
    await visitor.open(
      folder.dumpPage('prologue', 'programs/trap.bc --tier warm --dump events=trap,file=prologue.xml', inPrologue),
    );
    assert.deepEqual(await visitor.texts('.row.fault code'), ['mov rbp, rsp']);
    assert.match(await visitor.text('.note'), /no one line/);
  },

  async 'a source file that has changed is left out, and the page says so'(visitor) {
    folder.write('edited.bc', folder.read('programs/trap.bc'));
    await visitor.open(folder.dumpPage('edited', 'edited.bc --tier warm --dump events=trap,file=edited.xml'));
    assert.equal((await visitor.texts(`${pane('Source')} .fault`)).length, 1);
    folder.write('edited.bc', `; a new line\n${folder.read('edited.bc')}`);
    await visitor.open(folder.page('edited', 'view edited.xml'));
    assert.deepEqual(await visitor.texts(pane('Source')), []);
    assert.match(await visitor.text('.note'), /edited.bc has changed since/);
    assert.equal((await visitor.texts(`${pane('Bytecode')} .fault`)).length, 1);
  },

  async 'one that may have changed is shown only on request'(visitor) {
    folder.vm(`run tests/lines/divides-O2.wasm ${AT_TRAP}`);
    folder.setAge('tests/lines/divides.c', -3600);
    await visitor.open(folder.page('doubtful', 'view trap.xml --source tests/lines'));
    assert.deepEqual(await visitor.texts(pane('Source')), []);
    await visitor.click('.note button', 'show anyway');
    assert.deepEqual(await visitor.texts(`${pane('Source')} .fault .margin`), ['4']);
    assert.match(await visitor.text('.note'), /divides.c may have changed/);
  },

  async 'a link to the graph opens on its block'(visitor) {
    const chosenBlock = () => visitor.text('.block.chosen text:first-of-type');
    for (const listing of ['order-blocks', 'egraph']) {
      await visitor.open(`${crash}#1/graph/${listing}`);
      // The sites of a guard and of an injected crash are in several blocks.
      const rows = await visitor.page.$$eval('.row.linked', all => all.map(row => row.getAttribute('style')));
      const links = new Map();
      for (const style of rows) {
        await visitor.page.$eval(`.row[style="${style}"]`, row => /** @type {HTMLElement} */ (row).click());
        links.set(await chosenBlock(), visitor.page.url());
      }
      assert.ok(links.size > 3);
      for (const [block, link] of links) {
        await visitor.open(link);
        assert.equal(await chosenBlock(), block, link);
      }
      const last = await chosenBlock();
      await visitor.click('.tabs a', 'graph');
      assert.equal(await chosenBlock(), last);
    }
  },

  async 'Passes opens on a pass that changed something, and each pass on a change'(visitor) {
    const padding = Array.from({ length: 200 }, (_, index) => `n = rotl n, ${index}\n`).join('');
    folder.write('late.bc', `method main(n: i64) -> i64\n${padding}two = 2\nsix = mul two, 3\nn = add n, six\nret n`);
    const page = folder.page('late', 'explore late.bc --tier hot', '7');
    for (const address of ['1/passes', '1/passes?site=0005', '1/passes/fold?site=0001']) {
      await visitor.open(`${page}#${address}`);
      assert.match(await visitor.text('.step.current'), /^fold /);
      assert.match(await visitor.text('.row.removed'), /mul 2, 3/, address);
    }
  },

  async 'estimates are marked, and counts are not'(visitor) {
    await visitor.page.setViewport(WHOLE);
    await visitor.open(`${crash}#1/passes/inline`);
    assert.match(await visitor.text(`${pane('before')} .comment`), /runs \d+ times/);
    assert.doesNotMatch(await visitor.text(`${pane('before')} .comment`), /about/);
    assert.match(await visitor.text(`${pane('after')} .added .comment`), /runs about \d+ times/);
    await visitor.visit('1/decisions?filter=Shop.price+in');
    assert.match(await visitor.text('tbody tr'), /size\s\d+, calls\s≈\d/);
    await visitor.visit('1/decisions?filter=Shop.order+in+Shop.takings');
    assert.match(await visitor.text('tbody tr'), /size\s\d+, calls\s\d/);

    await visitor.open(folder.page('run', 'explore programs/surprise.bc --sync', '10000000'));
    assert.match(await visitor.text('.method .name .dim'), /^≈\d/);
    await visitor.click('#side .entry');
    assert.match(await visitor.text('.title .chip.hot'), /^≈\d/);
    assert.match(await visitor.text('.key.heat'), /estimated from/);
  },

  async 'a long name is shortened to what tells it from others, and pushes nothing off the screen'(visitor) {
    const [lookup, count] = CPP_NAMES;
    const callee = `(func $${lookup} (result i32) (i32.div_u (i32.const 1) (global.get 0)))`;
    const caller = `(func $${count} (export "_start") (drop (call $${lookup})))`;
    folder.write('cpp.wat', `(module (global (mut i32) (i32.const 0))\n${callee}\n${caller})`);
    await visitor.page.setViewport(SMALL);
    await visitor.open(folder.page('cpp', 'explore cpp.wat --tier hot -O inline-tiny=40'));
    assert.deepEqual(await visitor.texts('.method .name a'), ['count<…>(…)']);
    assert.match(await visitor.text('#top h1'), / of map<…>::operator\[\]\(…\)$/);
    for (const address of ['overview', 'timeline', '1/decisions', '1/passes', '1/code']) {
      await visitor.visit(address);
      const texts = await visitor.texts('h1, h2, td, .entry, .name, .details, .row');
      assert.deepEqual(
        texts.filter(text => text.includes('char_traits<') && !text.startsWith('method "')),
        [],
        address,
      );
      const tooWide = await visitor.page.$$eval('html, h1, .title, .document', all =>
        all.filter(part => part.scrollWidth > part.clientWidth).map(part => part.className),
      );
      assert.deepEqual(tooWide, [], address);
    }
    assert.match(await visitor.page.$eval('.title h2', name => name.title), /count<std::__2::basic_string<char/);
    await visitor.page.setViewport(LAPTOP);
    await visitor.visit('1/code/0000');
    assert.ok(
      (await visitor.box(`${pane('Bytecode')} .chosen .chip`)).right < (await visitor.box(pane('Bytecode'))).right,
    );
  },
};

inBrowser('chromium', [[LAPTOP, CHECKS]]);
