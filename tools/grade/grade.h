/* mayfly grade: judges files of samples. docs/grading.md describes it. */
#ifndef TOOLS_GRADE_H
#define TOOLS_GRADE_H

int grade_main(int argc, char **argv);

#endif
