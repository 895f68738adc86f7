// Takes the token, calls the test's `main`, and gives the token back if that returns. The token is only ever in a
// local variable, which reflection cannot read. SECRET becomes a random word.
public final class Launcher_SECRET extends java.net.URLClassLoader {
    private static final class Exit extends java.lang.Error {}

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
        try {
            main.invoke(null, (java.lang.Object) new java.lang.String[0]);
        } catch (java.lang.reflect.InvocationTargetException failure) {
            if (!(failure.getCause() instanceof Exit)) {
                failure.getCause().printStackTrace();
                java.lang.System.exit(1);
            }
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
