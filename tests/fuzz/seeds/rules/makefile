.PHONY: all clean
.NOTPARALLEL:
A = $(B) x\#
B := ${CC} \
 y
A += z
C ?= 1
export D = $A
SHELL = bash
.DEFAULT_GOAL := all
all: p q | d ; @echo $$x
p q &: a
	-cp $< $(@D) \
	$^
	$(RM) '$+' "a"
d e: a\ b
	mkdir $@
d: b
clean:
	rm p
