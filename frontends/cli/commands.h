/* The subcommands of this folder. Each returns its exit status, and argv[0] is its name. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int run_main(int argc, char **argv);
int exec_main(int argc, char **argv);
int shell_main(int argc, char **argv);
int grade_main(int argc, char **argv);
int check_main(int argc, char **argv);
int image_main(int argc, char **argv);
int sandbox_main(int argc, char **argv);
int doctor_main(int argc, char **argv);

#endif
