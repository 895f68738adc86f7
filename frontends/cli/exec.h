/* The command `mayfly exec`. */
#ifndef CLI_EXEC_H
#define CLI_EXEC_H

int exec_main(int argc, char **argv);

#endif
