// Keeps one peer database open. Arguments: engine, path. Reads one JSON string of SQL a line
// and answers each with one line, {ms, rows} or {error}. Only the engine's own call is timed.
const { createInterface } = require('node:readline');

/**
 * @template Result
 * @typedef {object} Database
 * @property {(sql: string) => Result | Promise<Result>} run The call that is timed.
 * @property {(result: Result) => unknown[][]} rows
 * @property {() => void} close
 */

/**
 * @param {string} path
 * @returns {Database<string>}
 */
function openClickHouse(path) {
  const session = new (require('chdb').Session)(path);
  return {
    run: (sql) => session.query(sql, 'JSONCompactEachRow'),
    rows: (text) => text.split('\n').filter(Boolean).map((line) => JSON.parse(line)),
    close: () => session.close(),
  };
}

/**
 * @param {string} path
 * @returns {Promise<Database<{getRowsJS: () => unknown[][]}>>}
 */
async function openDuckDB(path) {
  const instance = await require('@duckdb/node-api').DuckDBInstance.create(path, {
    threads: '2',
    memory_limit: '8GB',
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    enable_external_file_cache: 'false',
  });
  const connection = await instance.connect();
  return {
    run: (sql) => connection.runAndReadAll(sql),
    rows: (reader) => reader.getRowsJS(),
    close: () => {
      connection.closeSync();
      instance.closeSync();
    },
  };
}

/**
 * @template Result
 * @param {Database<Result>} database
 * @param {string} sql
 * @returns {Promise<{ms: number, rows: unknown[][]} | {error: string}>}
 */
async function answer(database, sql) {
  try {
    const began = performance.now();
    const result = await database.run(sql);
    return { ms: performance.now() - began, rows: database.rows(result) };
  } catch (error) {
    return { error: String(error) };
  }
}

/**
 * @template Result
 * @param {Database<Result>} database
 * @returns {Promise<void>}
 */
async function serve(database) {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = await answer(database, JSON.parse(line));
    console.log(JSON.stringify(reply, (_, value) => (typeof value === 'bigint' ? Number(value) : value)));
  }
  database.close();
}

const [engine, path] = process.argv.slice(-2);
if (engine === 'duckdb') {
  openDuckDB(path).then(serve);
} else {
  serve(openClickHouse(path));
}
