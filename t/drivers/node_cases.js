// node-postgres, which sends every parameter as untyped text.
'use strict';

const assert = require('node:assert/strict');
const { Client } = require('pg');
const Cursor = require('pg-cursor');

// Enough for the server to try a generic plan.
const ROUNDS = 12;

const TOTALS = 'SELECT count(*), sum(amount) FROM orders WHERE ';
const QUERIES = {
  integers: TOTALS + 'shop = $1 AND product = $2 AND customer = $3',
  strings: TOTALS + 'status = $1 AND note = $2',
  list: TOTALS + 'product = ANY ($1)',
  rows: 'SELECT * FROM orders WHERE shop = $1 ORDER BY id',
};
const INPUTS = {
  integers: [[1, 2, 3], [3, '2', 1], [1, 2, 2n ** 40n]],
  strings: [['paid', 'note 1'], ['expédié', 'note 2']],
  list: [[[1, 2]], [[3, 4, 5]]],
  rows: [[1], [2]],
};

// Fields are compared unparsed. The driver decodes binary ones as UTF-8, which hides some bits.
const types = { getTypeParser: () => (field) => field };
const admin = new Client();

async function hits(name) {
  return (await admin.query('SELECT hits($1)', [name])).rows[0].hits;
}

// read(client, input) gives the rows. The cached clients take turns.
async function compare(name, inputs, read, cached, plain) {
  for (let pass = 0; pass < 2; pass++) {
    await admin.query('CALL change_orders()');
    for (let round = 0; round < ROUNDS; round++) {
      for (const input of inputs) {
        const before = await hits(name);
        const expected = await read(plain, input);
        assert.equal(await hits(name), before, 'a hit with the cache off');
        assert.ok(expected.length > 0, 'no rows');
        const actual = await read(cached[round % cached.length], input);
        assert.deepEqual(actual, expected, `other rows for ${input}, round ${round}`);
        const gained = (await hits(name)) - before;
        assert.equal(gained, Math.min(round, 1), `hits for ${input}, round ${round}`);
      }
    }
  }
}

async function check(title, name, inputs, read, { pooled = false, generic = false } = {}) {
  const user = pooled ? 'app' : process.env.PGUSER;
  const hosts = pooled ? [process.env.POOLER_HOST, process.env.POOLER_HOST] : [process.env.PGHOST];
  const cached = hosts.map((host) => new Client({ host, user, types }));
  const plain = new Client({ user, types, options: '-c cachemgr.enabled=off' });
  const clients = [...cached, plain];
  try {
    await Promise.all(clients.map((client) => client.connect()));
    if (generic) await cached[0].query('SET plan_cache_mode = force_generic_plan');
    await compare(name, inputs, read, cached, plain);
    if (generic) {
      const plans = 'SELECT FROM pg_prepared_statements WHERE generic_plans > 0';
      assert.ok((await cached[0].query(plans)).rowCount > 0, 'no generic plan');
    }
    console.log(`ok      node: ${title}`);
  } catch (error) {
    console.log(`FAILED  node: ${title}: ${error.message}`);
  } finally {
    await Promise.all(clients.map((client) => client.end()));
  }
}

function reader(config) {
  return async (client, values) => (await client.query({ ...config, values })).rows;
}

async function inPieces(client, values) {
  const cursor = client.query(new Cursor(QUERIES.rows, values, { types }));
  const rows = [];
  for (let piece; (piece = await cursor.read(70)).length > 0; ) rows.push(...piece);
  await cursor.close();
  return rows;
}

async function asTenant(client, tenant) {
  await client.query(`BEGIN; SET LOCAL app.tenant = ${tenant}`);
  const { rows } = await client.query(QUERIES.rows, [1]);
  await client.query('COMMIT');
  return rows;
}

async function main() {
  await admin.connect();
  for (const [name, text] of Object.entries(QUERIES)) {
    const inputs = INPUTS[name];
    await check(name, name, inputs, reader({ text }));
    await check(`${name}, prepared`, name, inputs, reader({ text, name }));
    await check(`${name}, binary`, name, inputs, reader({ text, name, binary: true }));
    await check(`${name}, generic plan`, name, inputs, reader({ text, name }), { generic: true });
  }
  await check('fetch size', 'rows', INPUTS.rows, inPieces);
  await check('tenants through pgbouncer', 'rows', [0, 1, 2], asTenant, { pooled: true });
  await admin.end();
}

main();
