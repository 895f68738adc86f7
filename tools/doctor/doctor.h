/* The command `mayfly doctor`. */
#ifndef TOOLS_DOCTOR_H
#define TOOLS_DOCTOR_H

int doctor_main(int argc, char **argv);

#endif
