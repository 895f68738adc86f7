/* The user's terminal, on stdin, while a guest's terminal does its work. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

/* Passes every key through as it is typed. A signal that ends this process restores the terminal first. */
void terminal_make_raw(void);
void terminal_restore(void);

#endif
