/* `mayfly serve`. */
#ifndef TOOLS_SERVE_H
#define TOOLS_SERVE_H

int serve_main(int argc, char **argv);

#endif
