/*
 * The contract between the host and a runner. A runner is the guest program that takes code from the host and
 * runs it. An image names its runner in its manifest; this folder holds the one that embeds CPython.
 * tests/run/second_runner.py is another, which uses nothing but what is written here.
 *
 * FRAMING
 *
 * A message is a list of 1 to 4,096 fields, each a run of any bytes. The first field is the message's name.
 * On the wire it is a uint32_t count of fields, a uint32_t size for each field, and then the fields' bytes,
 * all little-endian and unpadded. Messages travel on a byte stream that only the process which the host
 * started can reach, by the system call PROTOCOL_SYSCALL of guest/abi/protocol.h:
 *
 *   syscall(1000, 0, buffer, size)    Reads as read(2) does. It may give fewer bytes, or fail with EINTR.
 *   syscall(1000, 1, buffer, size)    Writes as write(2) does.
 *
 * The stream survives execve, and a forked child gets EBADF. A runner must not let two threads' messages
 * interleave. It exits with 0 if a read returns 0. The host ends a VM whose messages break the framing or
 * pass 64 MiB (or the output limit, if that is more). It believes nothing that a runner sends once a job's
 * code has run, because that code can send the same.
 *
 * Stdin, stdout and stderr are not messages. They are the process's descriptors 0, 1 and 2. A job can be
 * killed at any moment, so a runner does not buffer output. How a job ended is the process's exit status.
 *
 * START-UP
 *
 * The host starts the command on the manifest's `runner` line as the user 1000, with the image's environment.
 * What it adds to that command's arguments depends on why it starts the runner:
 *
 *   MODULE...   To build the image's template. There is a word for each `preload` line of the manifest, so
 *               there may be none. The directory is /home/user. The runner loads these modules, does whatever
 *               else makes later jobs faster, and sends "ready". It must leave stdin unread. Sandboxes have a
 *               second template, for which the last word is mayfly_guest.ipython. If that cannot be built,
 *               they start from the first.
 *   --plain     For one more interpreter in a running sandbox, in that context's directory and with the
 *               sandbox's variables. Someone is waiting, so the runner preloads nothing before "ready".
 *
 * After "ready" the runner blocks in a read of the stream. The host waits up to 2 seconds for every thread to
 * block, and saves the VM as the template. Each job resumes a copy of it, so its message is the first that
 * the runner sees. The kernel has fresh random bytes and the true time by then, but the runner must itself
 * reseed, from getrandom(2), every generator that was seeded before "ready". If the runner exits before
 * "ready", the image cannot be used, and the user is shown the end of its stderr. The same happens if it
 * has not sent "ready" within 10 minutes.
 *
 * VERSIONS
 *
 * A runner may be much older than the host: a user's image keeps the one that it was built with, and a saved
 * sandbox the one that it was running. So a released message never changes its fields or their meaning. The
 * host asks for something new by a new name or a new option, and must bear a runner that lacks it. Each side
 * ignores the options that it does not know. libmayfly hands a message whose name it does not know to its
 * caller, which may ignore it.
 * MESSAGES_VERSION rises only when a runner needs something of the host that an older host lacks. The host
 * refuses to build a template from a runner with a later version than its own.
 */
#ifndef RUNNER_MESSAGES_H
#define RUNNER_MESSAGES_H

#define MESSAGES_VERSION "1"
#define MESSAGES_PLAIN_FLAG "--plain"

/* ---- From the host to a runner ---- */

/*
 * "run", code, filename, arguments, environment
 *
 * Runs one program and exits with its status. The last two fields are lists of strings that each end in NUL:
 * the program's arguments after its own name, and NAME=VALUE settings to add to its environment. If
 * `filename` is not empty, the runner first saves the code there, making any missing folders, and runs it as
 * that script. The job's other files are in place before this message arrives. An uncaught exception is
 * printed on stderr and sent as "exception", and the status is then 1.
 */
#define MESSAGE_RUN "run"

/*
 * "cell", code, options
 *
 * Runs UTF-8 code as a notebook does, in the namespace that earlier cells left. The value of a last
 * expression, unless it is None, is sent as a "main" result. An exception, even one that asks to exit, is
 * sent as "exception" and is not printed. The runner then sends "done" and waits for the next message. The
 * host sends a cell only after the last one is done, but may send the first before "ready".
 *
 * SIGINT stops the running cell with an exception, and is ignored between cells. The host kills a runner that
 * does not heed it. `options` is empty, or a JSON object in which each member is optional:
 *
 *   "env"           An object of variables to set for this cell only.
 *   "lasting_env"   An object of variables to set from now on.
 *   "reseed"        True if the sandbox has been copied since the last cell. The runner then reseeds.
 *   "extra_bytes"   How much the cell's results may grow, in all, by forms that a program can read: a list's
 *                   or dict's "application/json", and the two types below. Without it they are left out.
 */
#define MESSAGE_CELL "cell"
#define MESSAGE_TYPE_DATA "application/vnd.mayfly.data+json"   /* a table's columns, by name */
#define MESSAGE_TYPE_CHART "application/vnd.mayfly.chart+json" /* a plot, as e2b-charts describes it */

/*
 * "languages", code, options, language
 *
 * A cell in "bash", "javascript" or "typescript", which is otherwise like "cell". Such a runner is sent
 * nothing else, and always the same language. The module mayfly_guest.languages serves it, by the rule below.
 */
#define MESSAGE_LANGUAGES "languages"

/*
 * Any other name, such as "grade.judge", and any fields
 *
 * The part of the name before any dot names a Python module: here, mayfly_guest.grade. The whole message goes
 * to that module's function `handle`, as a list of bytes objects. It runs as a program does: the runner exits
 * when it returns or raises, and a name that has no module is an uncaught exception. It may exchange further
 * messages with the host meanwhile.
 * The grader's messages, whose names start with "grade.", and their answers are in mayfly_guest/grade/.
 */

/* ---- From a runner to the host ---- */

/* "ready", version. It is sent once. The first release sent no version, which means 1. */
#define MESSAGE_READY "ready"

/*
 * "exception", name, value, traceback
 *
 * All three are UTF-8: the name of the exception's class, its message, and the text that an interpreter would
 * print. The name MemoryError gives a job or a cell the status memory_limit.
 */
#define MESSAGE_EXCEPTION "exception"

/*
 * "result", bundle, kind
 *
 * A rich result, which a program or a cell may send at any time. `bundle` is a JSON object keyed by MIME
 * type. Each value is text, base64 for a binary type, or any JSON for a type that ends in "json". `kind` is
 * "main" for the value of a cell's last expression, and otherwise "display".
 */
#define MESSAGE_RESULT "result"

/* "done". The cell has ended, and all its output has been written. */
#define MESSAGE_DONE "done"

/*
 * ---- Between a Python runner and the package mayfly_guest ----
 *
 * The package must match the host's grader, so it never comes from the image. It is in the installation's
 * runner layer, which lies over every image that names a runner. A new package thus meets every runner that
 * was ever released, and has to work with each: it must be on the module path of that runner's Python, keep
 * the functions below, and test for any function of _mayfly that was added later. tests/upgrade holds it to
 * that. A runner gives the package the module _mayfly:
 *
 *   _mayfly.send(*fields)       Sends a message.
 *   _mayfly.receive()           Waits for a message, and returns its fields.
 *   _mayfly.is_connected()      Returns False in a forked child, which cannot send.
 *   _mayfly.reseed_native()     Reseeds the generators that Python code cannot reach.
 *   _mayfly.display(*objects)   Calls mayfly_guest.rich.display. It is also a builtin.
 *
 * A runner may call these, whose docstrings say what they take and return. The C runner calls them all, and
 * sets MPLBACKEND to the module mayfly_guest.matplotlib_backend.
 *
 *   mayfly_guest.warm.warm_up               Before "ready".
 *   mayfly_guest.entropy.reseed_preloaded   As a job starts.
 *   mayfly_guest.environment.apply          For the last field of "run".
 *   mayfly_guest.cell.handle                For a cell,
 *   mayfly_guest.cell.clean_up              and after it, however it ended.
 *   mayfly_guest.failure.describe           For the fields of "exception".
 *   mayfly_guest.figures.show_open          As a program ends.
 */

#endif
