import assert from 'node:assert/strict';
import { test } from 'node:test';
import { World } from './support/world.js';

const SHARE = '"$(dirname "$(command -v cordon)")/../share"';

test('the man page and the completions know every command', (t) => {
  const world = new World(t);
  const commands = world.must('cordon --help').match(/(?<=^ {2})[a-z][a-z-]+(?= {2})/gm);
  assert.ok(commands.length > 20);
  for (const file of ['man/man1/cordon.1', 'bash-completion/completions/cordon', 'zsh/site-functions/_cordon', 'fish/vendor_completions.d/cordon.fish']) {
    const words = world.must(`cat ${SHARE}/${file}`).replaceAll('\\-', '-').split(/[^a-z-]+/);
    assert.deepEqual(commands.filter((command) => !words.includes(command)), [], file);
  }
  const complete = (line) => world.must(`. ${SHARE}/bash-completion/completions/cordon; COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _cordon; echo "\${COMPREPLY[*]}"`);
  assert.deepEqual(['cordon un', 'cordon allow w', 'cordon setup g', 'cordon profile +doc'].map(complete), ['undo untaint', 'write', 'gemini', '+docker']);
  world.must(`zsh -n ${SHARE}/zsh/site-functions/_cordon`);
  assert.match(world.must('cordon --version'), /^cordon \d+\.\d+\.\d+$/);
});
