// What the warm compiler compiles to warm itself: a little of all that answers usually have. It is never run.
interface Edge {
    to: number;
    weight?: number;
}

class Graph<T> {
    private readonly edges = new Map<T, Edge[]>();

    add(from: T, edge: Edge): void {
        this.edges.set(from, [...(this.edges.get(from) ?? []), edge]);
    }
}

function describe(words: string[], limit: number | null): [string, boolean] {
    const counts: Record<string, number> = {};
    for (const word of words) counts[word] = (counts[word] || 0) + 1;
    const sorted = Object.entries(counts).sort(([, a], [, b]) => b - a).map(([word]) => word.toUpperCase());
    let sum = 0;
    for (let i = 0; limit !== null && i < limit; i++) sum += Math.floor(Math.sqrt(i));
    return [`${sorted.join(" ")} ${sum}`, new Set(words).size % 2 === 0];
}

const lines: string[] = ["1 2"].filter((line) => line.trim().length > 0);
new Graph<string>().add("a", { to: lines[0].split(" ").map(Number).reduce((a, b) => a + b, 0) });
if (!describe(lines, 3)[1]) throw new Error(JSON.stringify(lines));
