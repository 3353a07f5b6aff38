#pragma once

/// Before a function: compiles it for each vector unit, and picks the processor's own when the program loads.
#ifdef __x86_64__
#define FOR_EACH_VECTOR_UNIT [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define FOR_EACH_VECTOR_UNIT
#endif
