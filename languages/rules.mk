# The stock rows of languages, and their helpers. The command and the image tool both read them.
STOCK_LANGUAGES := $(LIBEXEC)/languages/python.json

all: $(STOCK_LANGUAGES)

# Copied whole, so that a file which was deleted goes too.
$(STOCK_LANGUAGES): $(shell find languages/stock)
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)cp -RL languages/stock/. $(@D)
