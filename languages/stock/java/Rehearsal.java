import java.io.*;
import java.math.BigInteger;
import java.util.*;
import java.util.stream.*;

// What WarmCompiler compiles to warm itself: a little of all that answers usually have. It is never run.
public class Rehearsal {
    static final int MODULUS = 1_000_000_007;

    enum Color { RED, BLACK }

    static class Edge implements Comparable<Edge> {
        final int to;
        final long weight;

        Edge(int to, long weight) {
            this.to = to;
            this.weight = weight;
        }

        @Override
        public int compareTo(Edge other) {
            return Long.compare(weight, other.weight);
        }
    }

    static <T extends Comparable<? super T>> Optional<T> largest(List<? extends T> items) {
        T best = null;
        for (T item : items) best = best == null || item.compareTo(best) > 0 ? item : best;
        return Optional.ofNullable(best);
    }

    /** Returns the length of the shortest path to each node. */
    static long[] distances(List<List<Edge>> graph) {
        long[] best = new long[graph.size()];
        Arrays.fill(best, Long.MAX_VALUE);
        PriorityQueue<Edge> queue = new PriorityQueue<>(Collections.singleton(new Edge(0, 0)));
        while (!queue.isEmpty()) {
            Edge next = queue.poll();
            if (next.weight >= best[next.to]) continue;
            best[next.to] = next.weight;
            for (Edge edge : graph.get(next.to)) queue.add(new Edge(edge.to, next.weight + edge.weight));
        }
        return best;
    }

    static String describe(String text, Color color) {
        Map<Character, Integer> counts = new HashMap<>();
        for (char letter : text.toCharArray()) counts.put(letter, counts.getOrDefault(letter, 0) + 1);
        StringBuilder result = new StringBuilder();
        switch (color) {
            case RED: result.append(Math.sqrt(counts.size()) * 1.5); break;
            default: result.append((char) ('a' + text.length() % 26)).reverse();
        }
        return result + " " + counts.keySet().stream().sorted().map(String::valueOf).collect(Collectors.joining(","));
    }

    public static void main(String[] arguments) throws IOException {
        try (BufferedReader reader = new BufferedReader(new InputStreamReader(System.in))) {
            int count = Integer.parseInt(new StringTokenizer(reader.readLine()).nextToken());
            int[][] table = new int[count][2];
            for (int i = 1; i < count; i++) table[i][0] = (int) ((table[i - 1][0] * 2L + (i << 1)) % MODULUS);
            Arrays.sort(table, (first, second) -> first[0] - second[0]);
        } catch (NumberFormatException | IllegalStateException failure) {
            System.out.printf("%s%n", BigInteger.valueOf(new Scanner(System.in).nextLong()).pow(2));
        }
        List<Boolean> results = Arrays.asList(
            largest(new ArrayList<>(Arrays.asList(1, 2, 3))).equals(Optional.of(3)),
            Objects.equals(describe("abc", Color.RED), ""),
            IntStream.range(0, 9).filter(i -> i % 2 == 0).boxed().collect(Collectors.toList()).equals(List.of(0)));
        assert distances(new ArrayList<>()).length == 0 : "empty";
        if (results.contains(false)) throw new AssertionError();
        System.out.println(new Object() { public String toString() { return "done"; } });
    }
}
