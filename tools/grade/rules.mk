TOOL_LIBS += -l:libz.a -l:libxxhash.a -lm
