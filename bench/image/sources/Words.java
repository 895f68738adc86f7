// Prints how many different words stdin has, and the commonest.
import java.io.*;
import java.util.*;

public class Words {
    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        TreeMap<String, Integer> counts = new TreeMap<>();
        for (String line; (line = input.readLine()) != null;)
            for (String word : line.split(" "))
                counts.put(word, counts.getOrDefault(word, 0) + 1);
        String most = counts.firstKey();
        for (String word : counts.keySet())
            if (counts.get(word) > counts.get(most))
                most = word;
        System.out.println(counts.size() + " " + most);
    }
}
