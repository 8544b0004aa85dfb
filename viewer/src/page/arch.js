// All in the page that depends on the CPU: how a disassembly spells each kind of instruction.

export const MACHINE = {
  division: /^i?div\b/,
  breakpoint: /^int3\b/,
  call: /^call\b/,
  trap: /^ud2\b/,
  store: /^\w*mov\w* (\w+ ptr )?\[/,
  access: /\[/,
  branchTarget: /(?<=^j\w+ )0x\w+/,
};
