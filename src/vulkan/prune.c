// Drops the calls and functions that a pipeline's constants rule out. Drivers inline every function before they fold
// constants, so each pipeline would otherwise pay for compiling all formulas and variants that its shader has.
// It also adds up shared memory, whose limit drivers need not check.
#include "base/memory.h"
#include "vulkan/shaders.h"

enum { HEADER_WORDS = 5, ID_BOUND = 3, DECORATION_SPEC_ID = 1, DONT_UNROLL = 2, STORAGE_WORKGROUP = 4 };

// The opcodes of the SPIR-V specification that matter here.
enum {
    OP_UNDEF = 1,
    OP_NAME = 5,
    OP_ENTRY_POINT = 15,
    OP_TYPE_VOID = 19,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_POINTER = 32,
    OP_CONSTANT_TRUE = 41,
    OP_CONSTANT_FALSE = 42,
    OP_CONSTANT = 43,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_SPEC_CONSTANT_OP = 52,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_COMPOSITE_EXTRACT = 81,
    OP_I_ADD = 128,
    OP_I_MUL = 132,
    OP_U_DIV = 134,
    OP_S_DIV = 135,
    OP_LOGICAL_OR = 166,
    OP_LOGICAL_AND = 167,
    OP_LOGICAL_NOT = 168,
    OP_SELECT = 169,
    OP_I_EQUAL = 170,
    OP_I_NOT_EQUAL = 171,
    OP_SHIFT_RIGHT_LOGICAL = 194,
    OP_BITWISE_AND = 199,
    OP_LOOP_MERGE = 246,
    OP_LABEL = 248,
    OP_BRANCH = 249,
    OP_BRANCH_CONDITIONAL = 250,
    OP_SWITCH = 251,
    OP_TYPE_COOPERATIVE_MATRIX = 4456,
};

// What is known of an id.
struct fact {
    uint32_t value; // of a vector, its first; of a type, its size; of a function, its place in the code
    bool has_value;
    bool is_type, is_void, is_word; // a word is a bool or an integer of 32 bits
    bool is_reached;                // labels, calls and functions
    bool is_dropped;
};

struct pruner {
    const uint32_t *code, *end, *constants;
    struct fact *facts;
    uint32_t entry, shared_memory;
    bool at_entry, is_dead;
};

#define OPCODE(word) (*(word)&0xffff)
#define LENGTH(word) (*(word) >> 16)

// Leaves the result of any other operation unknown, which only keeps more calls.
static void evaluate(struct fact *result, uint32_t operation, struct fact a, struct fact b) {
    result->has_value = a.has_value && b.has_value;
    switch (operation) {
    case OP_I_ADD:
        result->value = a.value + b.value;
        break;
    case OP_I_MUL:
        result->value = a.value * b.value;
        break;
    case OP_U_DIV:
    case OP_S_DIV:
        result->has_value = result->has_value && b.value != 0 && (a.value | b.value) <= INT32_MAX;
        result->value = result->has_value ? a.value / b.value : 0;
        break;
    case OP_LOGICAL_OR:
        result->value = a.value || b.value;
        break;
    case OP_LOGICAL_AND:
        result->value = a.value && b.value;
        break;
    case OP_LOGICAL_NOT:
        result->value = !a.value;
        break;
    case OP_I_EQUAL:
    case OP_I_NOT_EQUAL:
        result->value = (a.value == b.value) == (operation == OP_I_EQUAL);
        break;
    case OP_SHIFT_RIGHT_LOGICAL:
        result->value = a.value >> (b.value % 32);
        break;
    case OP_BITWISE_AND:
        result->value = a.value & b.value;
        break;
    default:
        result->has_value = false;
    }
}

static void note_types(struct fact *facts, uint32_t opcode, const uint32_t *word) {
    if (opcode == OP_TYPE_VOID || opcode == OP_TYPE_BOOL) {
        facts[word[1]] = (struct fact){.is_void = opcode == OP_TYPE_VOID, .is_word = opcode == OP_TYPE_BOOL};
    } else if (opcode == OP_TYPE_INT || opcode == OP_TYPE_FLOAT) {
        facts[word[1]] = (struct fact){.value = word[2] / 8, .is_word = opcode == OP_TYPE_INT && word[2] == 32};
    } else if (opcode == OP_TYPE_VECTOR) {
        facts[word[1]].value = facts[word[2]].value * word[3];
    } else if (opcode == OP_TYPE_ARRAY && facts[word[3]].has_value) {
        facts[word[1]].value = facts[word[2]].value * facts[word[3]].value;
    } else if (opcode == OP_TYPE_POINTER) {
        facts[word[1]].value = facts[word[3]].value;
    }
    if ((opcode >= OP_TYPE_VOID && opcode <= OP_TYPE_POINTER) || opcode == OP_TYPE_COOPERATIVE_MATRIX) {
        facts[word[1]].is_type = true;
    }
}

static void note_operation(struct fact *facts, const uint32_t *word, uint32_t length) {
    if (word[3] == OP_COMPOSITE_EXTRACT) {
        facts[word[2]] = word[5] == 0 ? facts[word[4]] : (struct fact){0};
    } else if (word[3] == OP_SELECT) {
        facts[word[2]] = facts[word[4]].has_value ? facts[word[facts[word[4]].value ? 5 : 6]] : (struct fact){0};
    } else {
        evaluate(&facts[word[2]], word[3], facts[word[4]], facts[word[length - 1]]);
    }
}

static void note_values(const struct pruner *pruner, uint32_t opcode, const uint32_t *word, uint32_t length) {
    struct fact *facts = pruner->facts;
    if (opcode == OP_DECORATE && word[2] == DECORATION_SPEC_ID) {
        facts[word[1]] = (struct fact){.value = pruner->constants[word[3]], .has_value = true};
    } else if (opcode >= OP_CONSTANT_TRUE && opcode <= OP_CONSTANT && facts[word[1]].is_word) {
        facts[word[2]] =
            (struct fact){.value = opcode == OP_CONSTANT ? word[3] : opcode == OP_CONSTANT_TRUE, .has_value = true};
    } else if (opcode == OP_SPEC_CONSTANT_COMPOSITE) {
        facts[word[2]] = facts[word[3]];
    } else if (opcode == OP_SPEC_CONSTANT_OP && facts[word[1]].is_word) {
        note_operation(facts, word, length);
    }
}

// A block comes after every block that branches forward to it, so one pass finds those that are reached.
static void follow_branches(struct pruner *pruner, uint32_t opcode, const uint32_t *word, uint32_t length) {
    struct fact *facts = pruner->facts;
    if (opcode == OP_FUNCTION || opcode == OP_LABEL) {
        pruner->is_dead = opcode == OP_LABEL && !pruner->at_entry && !facts[word[1]].is_reached;
        pruner->at_entry = opcode == OP_FUNCTION;
    } else if (opcode == OP_FUNCTION_CALL) {
        facts[word[2]].is_reached = !pruner->is_dead;
    } else if (opcode == OP_BRANCH && !pruner->is_dead) {
        facts[word[1]].is_reached = true;
    } else if (opcode == OP_BRANCH_CONDITIONAL && !pruner->is_dead) {
        const struct fact condition = facts[word[1]];
        facts[word[2]].is_reached |= !condition.has_value || condition.value;
        facts[word[3]].is_reached |= !condition.has_value || !condition.value;
    }
    for (uint32_t i = 2; opcode == OP_SWITCH && !pruner->is_dead && i < length; i += 2) {
        facts[word[i]].is_reached = true; // the default, and then labels after their 32-bit values
    }
}

static void learn_facts(struct pruner *pruner) {
    for (const uint32_t *word = pruner->code + HEADER_WORDS; word < pruner->end; word += LENGTH(word)) {
        const uint32_t opcode = OPCODE(word);
        note_types(pruner->facts, opcode, word);
        note_values(pruner, opcode, word, LENGTH(word));
        follow_branches(pruner, opcode, word, LENGTH(word));
        if (opcode == OP_ENTRY_POINT) {
            pruner->entry = word[2];
        } else if (opcode == OP_FUNCTION) {
            pruner->facts[word[2]].value = (uint32_t)(word - pruner->code);
        } else if (opcode == OP_VARIABLE && word[3] == STORAGE_WORKGROUP) {
            pruner->shared_memory += pruner->facts[word[1]].value;
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): shaders cannot recurse
static void reach_function(const struct pruner *pruner, uint32_t id) {
    struct fact *facts = pruner->facts;
    facts[id].is_reached = true;
    for (const uint32_t *word = pruner->code + facts[id].value; OPCODE(word) != OP_FUNCTION_END; word += LENGTH(word)) {
        if (OPCODE(word) == OP_FUNCTION_CALL && facts[word[2]].is_reached && !facts[word[3]].is_reached) {
            reach_function(pruner, word[3]);
        }
    }
}

// The names and decorations of what goes must go too. An instruction with a result starts with the result's type.
static void mark_dropped(const struct pruner *pruner) {
    struct fact *facts = pruner->facts;
    bool dropping = false;
    for (const uint32_t *word = pruner->code + HEADER_WORDS; word < pruner->end; word += LENGTH(word)) {
        dropping = OPCODE(word) == OP_FUNCTION ? !facts[word[2]].is_reached : dropping;
        if (dropping && LENGTH(word) > 2 && word[1] < pruner->code[ID_BOUND] && facts[word[1]].is_type) {
            facts[word[2]].is_dropped = true;
        }
    }
}

// Returns the end of what it wrote.
static uint32_t *copy_the_rest(const struct pruner *pruner, bool unroll, uint32_t *out) {
    const struct fact *facts = pruner->facts;
    memcpy(out, pruner->code, HEADER_WORDS * sizeof *out);
    out += HEADER_WORDS;
    bool dropping = false;
    for (const uint32_t *word = pruner->code + HEADER_WORDS; word < pruner->end; word += LENGTH(word)) {
        const uint32_t opcode = OPCODE(word);
        dropping = opcode == OP_FUNCTION ? facts[word[2]].is_dropped : dropping;
        if (dropping || ((opcode == OP_NAME || opcode == OP_DECORATE) && facts[word[1]].is_dropped)) {
            continue;
        }
        if (opcode != OP_FUNCTION_CALL || facts[word[2]].is_reached) {
            memcpy(out, word, LENGTH(word) * sizeof *word);
            if (opcode == OP_LOOP_MERGE && LENGTH(word) == 4 && !unroll) {
                out[3] = DONT_UNROLL;
            }
            out += LENGTH(word);
        } else if (!facts[word[1]].is_void) {
            *out++ = 3 << 16 | OP_UNDEF;
            *out++ = word[1];
            *out++ = word[2];
        }
    }
    return out;
}

struct lt_vk_pruned lt_vk_prune_shader(const struct lt_vk_shader *shader, const uint32_t *constants, bool unroll) {
    struct pruner pruner = {.code = shader->code,
                            .end = shader->code + shader->bytes / sizeof *shader->code,
                            .constants = constants,
                            .facts = lt_alloc(shader->code[ID_BOUND], sizeof(struct fact))};
    struct lt_vk_pruned pruned = {.code = pruner.facts ? lt_alloc(1, shader->bytes) : NULL};
    if (pruned.code) {
        learn_facts(&pruner);
        reach_function(&pruner, pruner.entry);
        mark_dropped(&pruner);
        pruned.bytes = (size_t)(copy_the_rest(&pruner, unroll, pruned.code) - pruned.code) * sizeof *pruned.code;
        pruned.shared_memory = pruner.shared_memory;
    }
    lt_free(pruner.facts);
    return pruned;
}
