// Prints how many different words stdin has, and the commonest.
const counts = new Map();
for (const word of require("fs").readFileSync(0, "utf8").trim().split(/\s+/))
  counts.set(word, (counts.get(word) ?? 0) + 1);
const most = [...counts.keys()].sort().reduce((a, b) => (counts.get(b) > counts.get(a) ? b : a));
console.log(`${counts.size} ${most}`);
