import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { World } from './support/world.js';

const installed = (world, name) => world.must(`cat "$(dirname "$(command -v cordon)")/../share/cordon/${name}"`);
const schemaOf = (world, name) => JSON.parse(installed(world, `schemas/${name}.schema.json`));
const validator = (schema) => new Ajv({ allowUnionTypes: true }).compile(schema);

/** Every key that a schema describes, as a list of names. */
function keysOf(schema, above = []) {
  return Object.entries(schema.properties ?? {}).flatMap(([key, below]) => [[...above, key], ...keysOf(below, [...above, key])]);
}

test('the profile schema and the loader agree', (t) => {
  const world = new World(t);
  const schema = schemaOf(world, 'profile');
  const validate = validator(schema);
  const load = (profile) => {
    world.write('p.json', JSON.stringify(profile));
    return world.sh('cordon policy check p.json');
  };
  const values = [null, true, 1, 2, 'read', 'write', 'layer', 'empty', 'nope', [], ['default'], [''], [7], ['a b'], ['*'], {}, { A: 'b' }, { A: 1 }, { 'a b': 'c' }];
  for (const keys of [...keysOf(schema), ['nope'], ['files', 'nope'], ['network', 'nope'], ['env', 'nope'], ['tools', 'nope']]) {
    for (const value of values) {
      const profile = keys.reduceRight((inner, key) => ({ [key]: inner }), value);
      const { status, text } = load(profile);
      assert.equal(status, validate(profile) ? 0 : 2, `${JSON.stringify(profile)}: ${text}`);
    }
  }
  // The other way round: the loader suggests only keys that it knows, so a key that the schema lacks would show here.
  const known = keysOf(schema).map((keys) => keys.join('.'));
  for (const key of known) {
    const misspelt = `${key}x`.split('.').reduceRight((inner, name) => ({ [name]: inner }), 1);
    assert.ok(load(misspelt).text.includes(`did you mean "${key}"`), key);
  }
  for (const name of world.must('ls "$(dirname "$(command -v cordon)")/../share/cordon/profiles"').match(/[\w-]+(?=\.json)/g)) {
    assert.ok(validate(JSON.parse(installed(world, `profiles/${name}.json`).replace(/^\s*\/\/.*$/gm, ''))), name);
  }
});

test('the journal and status match their schemas', (t) => {
  const world = new World(t);
  world.must(`cordon run --session s -- sh -c 'echo x > .envrc; sleep 60 >/dev/null 2>&1 &' || true
    cordon allow write $OUTSIDE --once; cordon run --session s -- true; cordon deny read file --for 1h; cordon revoke read file
    cordon run --session s -- sh -c 'touch new ~/.rc'; cordon apply; cordon undo; cordon discard
    cordon allow net a.test --for 1h; cordon profile readonly; cordon exec true`);
  const validate = validator(schemaOf(world, 'journal-entry'));
  for (const entry of world.journal()) assert.ok(validate(entry), JSON.stringify([entry, validate.errors]));
  assert.ok(!validate({ version: 1, time: 'x', event: 'call' }));
  const status = validator(schemaOf(world, 'status'));
  assert.ok(status(JSON.parse(world.must('cordon status --json'))), JSON.stringify(status.errors));
});
