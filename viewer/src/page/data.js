// The data that the page carries. Each part is parsed when it is first needed.

/** @param {string} id @returns {Promise<unknown>} */
async function readData(id) {
  const element = /** @type {HTMLScriptElement} */ (document.getElementById(id));
  if (element.type === 'application/json') return JSON.parse(element.text);
  const characters = atob(element.text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).json();
}

export const summary = /** @type {Summary} */ (await readData('summary'));
export const timeline = /** @type {Timeline | null} */ (await readData('timeline'));
export const fates = /** @type {Fates} */ (await readData('fates'));

/** @param {number} index */
export const readCompilationView = index => /** @type {Promise<CompilationView>} */ (readData(`compilation-${index}`));

/** @type {Promise<SourceFile[]> | undefined} */
let sourceFiles;

export function readSourceFiles() {
  sourceFiles ??= /** @type {Promise<SourceFile[]>} */ (readData('files'));
  return sourceFiles;
}

const indexOfBody = new Map(summary.compilations.map((brief, index) => [brief.body, index]));

/** The index of the compilation that made a body, if the page has it. @param {number | null} body */
export function compilationOf(body) {
  return body === null ? undefined : indexOfBody.get(body);
}
