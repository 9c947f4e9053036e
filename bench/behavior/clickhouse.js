// Usage: clickhouse.js FOLDER RUNS QUERY...
// Prints the least milliseconds that any of the queries took, then the result that they all gave.
const { Session } = require("chdb");

const [folder, runs, ...queries] = process.argv.slice(2);
const session = new Session(folder);
const results = new Set();
let best = Infinity;

for (const query of queries) {
  for (let run = 0; run < Number(runs); run++) {
    const start = performance.now();
    const result = session.query(query, "TSV");
    best = Math.min(best, performance.now() - start);
    results.add(result.trim());
  }
}
session.close();
if (results.size !== 1) throw new Error(`results differ: ${[...results].join(" and ")}`);
console.log(best.toFixed(3), ...results);
