// Syntax colours.

import { MACHINE } from './arch.js';
import { html } from './dom.js';

/** The rest of a longer line gets no colour. */
const COLOURED_LENGTH = 400;

const TOKEN_KINDS = ['comment', 'label', 'opcode', 'number'];
const NUMBER = /((?<![\w.])-?(?:0x[\da-f_.p+-]+|\d[\d_.]*)\b)/;
const KEYWORDS =
  'break|case|const|continue|do|else|fn|for|func|if|impl|let|local|loop|match|method|mut|pub|return|static|struct|switch|while';

/** Each has a group for each of the first three `TOKEN_KINDS`. @type {Record<Language, RegExp>} */
const PATTERNS = {
  source: new RegExp(`(//.*|/\\*.*|(?<=^|\\s);.*|"[^"]*")|(^[\\w.]+:$)|(\\b(?:${KEYWORDS})\\b)`),
  bytecode:
    /(^;.*|^ +local .*)|(^\S+:$|\bL\d+\b|^method .*)|((?<=^ {2}(?:[^=]+ = )?)[a-z][\w.]*(?= (?!=))|^ {2}[a-z_]+$)/,
  ir: /(;.*)|(^method .*|(?<![\w.])b\d+(?![\w.]))|((?<=^ {2}(?:[^=[]+ = )?)[a-z][\w.]*(?= (?!=))|^ {2}[a-z_]+$)/,
  clif: /(;.*|^ {2}v\d+ -> v\d+|notrap|aligned|region\d+)|(\bblock\d+)|((?<=^ {2}(?:v[\dv, ]+ = )?)(?!v\d)[a-z][\w.]*)/,
  vcode: /(^ +\(.*|Inst \d+:)|(^[Bb]lock ?\d+|\blabel\d+)|((?<=^ {2}(?:Inst \d+: )?)[a-z]\w*)/,
  assembly: new RegExp(`(^\\..*)|(${MACHINE.branchTarget.source})|(^[a-z]\\w*)`),
  text: /(^;.*)|(^\S+:$)|(\binst\d+)/,
};

const TOKENS = Object.fromEntries(
  Object.entries(PATTERNS).map(([language, { source }]) => [language, new RegExp(`${source}|${NUMBER.source}`, 'g')]),
);

/** @param {string} text @param {Language} language */
export function coloured(text, language) {
  /** @type {Child[]} */
  const parts = [];
  let done = 0;
  for (const match of text.slice(0, COLOURED_LENGTH).matchAll(TOKENS[language])) {
    const kind = TOKEN_KINDS[match.slice(1).findIndex(group => group !== undefined)];
    parts.push(text.slice(done, match.index), html('span', { class: kind }, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}
