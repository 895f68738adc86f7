// Node.js loads this before the program. What is done here comes before a starting point, so each test is spared it.
if (require("worker_threads").isMainThread) {
  // Node.js makes these only when they are first used.
  void process.stdout;
  void require("fs").ReadStream;

  // A program that has ended well, and has nothing to do at its exit, need not have its heap taken apart.
  process.on("exit", code => {
    if (code === 0 && process.listenerCount("exit") === 1) process.reallyExit(0);
  });
}
