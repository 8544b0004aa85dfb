// The stepper: each pass beside the one before it, with what it changed.

const PASS_MEANINGS = new Map(Object.entries({
  'build': 'Translates the bytecode to our IR, in SSA form.',
  'ilgen': 'Lowers the method, with all that is inlined in it, to CLIF. The steps from here on are Cranelift’s.',
  'unreachable-code': 'Removes the blocks that control cannot reach.',
  'constant-phis': 'Removes block parameters that always get the same value, and resolves aliases.',
  'egraph': 'Rewrites expressions, shares equal ones, and hoists invariant ones out of loops.',
  'lower': 'Selects x86-64 instructions, on virtual registers.',
  'regalloc': 'Assigns real registers. Renaming is not marked, so what stands out is the moves, spills and frame code.',
  'disassembly': 'Encodes the instructions. This is the finished code, decoded again.',
  'allocator-log': 'The register allocator’s own account of its work.',
  'crashed-ir': 'The CLIF as the crashed thread left it. The other steps are from the re-run.',
  'crashed-machine': 'What the back end had made when the thread crashed.',
  'verifier': 'What Cranelift’s verifier finds in the CLIF of the crashed thread.',
  'installed': 'The code that really ran.',
}));

const GAP = { site: null, number: null, text: '', change: 'gap' };

/** The rows of two listings, with gaps so that those that correspond stand side by side. */
function alignedRows(before, after) {
  const sources = [rowsOf(before).values(), rowsOf(after).values()], sides = [[], []], changes = [];
  for (const [kept, ...changed] of after.edits) {
    const longest = Math.max(...changed);
    if (longest) changes.push(sides[0].length + kept);
    sides.forEach((rows, side) => {
      for (let row = 0; row < kept + longest; row++) {
        const change = row < kept ? null : ['removed', 'added'][side];
        rows.push(row < kept + changed[side] ? { ...sources[side].next().value, change } : GAP);
      }
    });
  }
  return { sides, changes };
}

function stepButton(subject, listing, current) {
  const [removed, added] = [1, 2].map(part => (listing.edits ?? []).reduce((sum, edit) => sum + edit[part], 0));
  const effect = !listing.edits ? counted(listing.lines.length, 'line')
    : removed + added === 0 ? 'no change'
    : [html('ins', {}, `+${count(added)}`), ' ', html('del', {}, `−${count(removed)}`)];
  const attributes = { class: classes('step', current && 'current'), href: subject.address('passes', listing.name) };
  return html('a', attributes, listing.name, html('small', {}, effect));
}

/** Two panes that scroll as one, and buttons that go from change to change. */
function comparison(subject, before, after) {
  const { sides, changes } = alignedRows(before, after);
  const panes = [before, after].map((listing, side) => new Pane(subject, listing.name, listing, sides[side]));
  panes.forEach(({ scroller }, side) =>
    scroller.addEventListener('scroll', () => (panes[1 - side].scroller.scrollTop = scroller.scrollTop)));
  let current = -1;
  const jump = step => {
    current = (Math.max(current, step < 0 ? 0 : -1) + step + changes.length) % changes.length;
    for (const pane of panes) pane.scrollTo((pane.found = changes[current]));
  };
  const buttons = changes.length > 0 && [
    html('span', { class: 'status' }, counted(changes.length, 'change')),
    html('button', { onclick: () => jump(-1), 'data-key': 'p' }, 'previous (p)'),
    html('button', { onclick: () => jump(1), 'data-key': 'n' }, 'next (n)'),
  ];
  return { panes, buttons };
}

function passesTab(subject, chosen) {
  const { listings, brief } = subject;
  if (listings.length < 2) return [empty('The compilation ended before it had any IR.')];
  const named = listings.findIndex(listing => listing.name === chosen);
  const lastCode = listings.findLastIndex(listing => listing.language !== 'text');
  const index = Math.max(1, named >= 0 ? named : brief.crashed || !brief.faithful ? lastCode : 1);
  const [before, after] = [listings[index - 1], listings[index]];
  const { panes, buttons } = after.edits ? comparison(subject, before, after) : {
    panes: (after.language === 'text' ? [after] : [before, after])
      .map(listing => new Pane(subject, listing.name, listing)),
  };
  const arrow = (text, key, target) =>
    html('button', { disabled: !target, 'data-key': key, onclick: () => subject.go('passes', target.name) }, text);
  const steps = listings.slice(1).map(listing => stepButton(subject, listing, listing === after));
  if (brief.crashed) {
    steps.splice(lastCode, 0, html('span', { class: 'step crash' }, brief.crashed, html('small', {}, 'crashed')));
  }
  return [
    html('div', { class: 'steps' },
      arrow('←', 'ArrowLeft', index > 1 && before), arrow('→', 'ArrowRight', listings[index + 1]), steps),
    toolbar(html('span', { class: 'grow' }, after.meaning ?? PASS_MEANINGS.get(after.name)), buttons),
    html('div', { class: 'panes' }, panes.map(pane => pane.element)),
  ];
}
