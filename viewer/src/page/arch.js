// All in the page that depends on the CPU: how a disassembly spells each kind of instruction, for x86-64 and then for Arm.

export const MACHINE = {
  division: /^i?div\b|^[su]div\b/,
  breakpoint: /^int3\b|^brk\b/,
  call: /^call\b|^blr\b/,
  trap: /^ud2\b|^udf\b/,
  store: /^\w*mov\w* (\w+ ptr )?\[|^st\w+ .*\[/,
  access: /\[/,
  branchTarget: /(?<=^j\w+ )0x\w+|(?<=^(?:b|b\.\w+|[ct]bn?z .*,) )0x\w+/,
};
