/* The command `mayfly doctor`. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

int doctor_main(int argc, char **argv);

#endif
