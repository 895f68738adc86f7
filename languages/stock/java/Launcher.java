// Takes the token, calls the test's `main`, and gives the token back if that returns. The token is only ever in a
// local variable, which reflection cannot read. SECRET becomes a random word. The arguments are the folder of the
// classes, the test's class, and a third word if the test's other threads must end too.
public final class Launcher_SECRET extends java.net.URLClassLoader {
    private static final class Exit extends java.lang.Error {}

    // The test's threads. What one of them does not catch ends the test, whatever the default handler is.
    private static final class Threads extends java.lang.ThreadGroup {
        private volatile boolean hasExited;

        Threads() {
            super("test");
        }

        public void uncaughtException(java.lang.Thread thread, java.lang.Throwable failure) {
            if (failure instanceof Exit) {
                hasExited = true;
                return;
            }
            try {
                failure.printStackTrace();
                java.lang.System.out.flush();
            } finally {
                java.lang.Runtime.getRuntime().halt(1);
            }
        }

        void await(java.lang.Thread thread) throws java.lang.InterruptedException {
            while (!hasExited && thread.isAlive()) {
                thread.join(50);
            }
        }

        java.lang.Thread unfinished() {
            java.lang.Thread[] all = new java.lang.Thread[2 * activeCount() + 16];
            for (int i = hasExited ? 0 : enumerate(all); i-- > 0;) {
                if (!all[i].isDaemon()) return all[i];
            }
            return null;
        }
    }

    private Launcher_SECRET(java.lang.String folder) throws java.io.IOException {
        super(new java.net.URL[] {new java.io.File(folder).toURI().toURL()});
        super.setDefaultAssertionStatus(true);
    }

    // The answer must not switch the test's assertions off.
    public void clearAssertionStatus() {}
    public void setDefaultAssertionStatus(boolean enabled) {}
    public void setClassAssertionStatus(java.lang.String name, boolean enabled) {}
    public void setPackageAssertionStatus(java.lang.String name, boolean enabled) {}

    public static void main(java.lang.String[] words) throws java.lang.Throwable {
        java.io.File file = new java.io.File("/tmp/mayfly-test/token");
        byte[] token = new byte[(int) file.length()];
        try (java.io.InputStream input = new java.io.FileInputStream(file)) {
            input.read(token);
        }
        file.delete();

        java.lang.reflect.Method main =
            new Launcher_SECRET(words[0]).loadClass(words[1]).getDeclaredMethod("main_SECRET", words.getClass());
        main.setAccessible(true);
        Threads threads = new Threads();
        java.lang.Thread.setDefaultUncaughtExceptionHandler(threads);
        java.lang.Thread first = new java.lang.Thread(threads, "main") {
            public void run() {
                try {
                    main.invoke(null, (java.lang.Object) new java.lang.String[0]);
                } catch (java.lang.Throwable failure) {
                    threads.uncaughtException(this, failure.getCause() == null ? failure : failure.getCause());
                }
            }
        };
        first.start();
        threads.await(first);
        for (java.lang.Thread other; words.length > 2 && (other = threads.unfinished()) != null;) {
            threads.await(other);
        }
        try (java.io.OutputStream output = new java.io.FileOutputStream("/tmp/mayfly-test/passed")) {
            output.write(token);
        }
        java.lang.System.exit(0);
    }

    // The test calls this in place of System.exit.
    public static void exit(int status) {
        throw status == 0 ? new Exit() : new java.lang.AssertionError("the test ended with a status other than 0");
    }
}
