import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

// A server for serve.sh, which runs javac's own code. The arguments are the folder of the pipes, and that of the helpers.
public final class WarmCompiler {
    private static final int REHEARSALS = 30, ERRORS_IN_THE_CODE = 1;

    private static int compile(String request) {
        List<String> words = new ArrayList<>();
        for (String word : request.split("\0")) {
            if (!word.startsWith("-J")) words.add(word);
        }
        int status = com.sun.tools.javac.Main.compile(words.toArray(new String[0]));
        System.out.flush();
        System.err.flush();
        return status;
    }

    private static int rehearse(String folder, String helpers) throws IOException {
        Path launcher = Paths.get(folder, "rehearsal/Launcher_SECRET.java"), wrong = Paths.get(folder, "rehearsal/Wrong.java");
        Files.copy(Paths.get(helpers, "Launcher.java"), launcher);
        Files.write(wrong, "class Wrong { int size(String text) { text.sise(); return text; } }".getBytes());
        String flags = String.join("\0", "-encoding", "UTF-8", "-proc:none", "-XDstringConcat=inline",
                                   "-d", folder + "/rehearsal", "");
        String tests = String.join("\0", "-nowarn", "-cp", "/usr/share/java/javatuples.jar", "-sourcepath", ".", launcher + "\0");
        int status = 0;
        for (int i = 0; i < REHEARSALS && status == 0; i++) {
            if (i % 10 == 0) compile(flags + wrong);
            status = compile(flags + (i % 2 == 0 ? tests : "-XDstringConcat=inline\0") + helpers + "/Rehearsal.java");
        }
        System.gc();
        return status;
    }

    public static void main(String[] arguments) throws IOException {
        String folder = arguments[0];
        for (int status = rehearse(folder, arguments[1]);;) {
            try (OutputStream answer = new FileOutputStream(folder + "/status")) {
                answer.write((status > ERRORS_IN_THE_CODE ? "failed\n" : status + "\n").getBytes());
            }
            try (InputStream words = new BufferedInputStream(new FileInputStream(folder + "/words"))) {
                status = compile(new String(words.readAllBytes(), System.getProperty("sun.jnu.encoding")));
            }
        }
    }
}
