/* mayfly grade: judges files of samples. docs/grading.md describes it. */
#ifndef CLI_GRADE_H
#define CLI_GRADE_H

int grade_main(int argc, char **argv);

#endif
