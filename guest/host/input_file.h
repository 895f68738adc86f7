/* A process's stdin as a regular file, which programs that were written for a judge map or measure. */
#ifndef GUEST_HOST_INPUT_FILE_H
#define GUEST_HOST_INPUT_FILE_H

#include "host/channel.h"

/* Reads the channel to its end into a nameless file, which becomes the lowest free descriptor. May block. */
int input_file_open(struct channel *channel);

#endif
