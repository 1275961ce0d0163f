#include "gguf/named_list.h"

#include "base/memory.h"
#include "base/random.h"

static char **name_at(const struct lt_named_list *list, size_t index) {
    return lt_named_at(list, index);
}

// Seeded by an address, so that no file can be written whose names all collide.
static size_t first_slot(const struct lt_named_list *list, const char *name) {
    struct lt_random hash = {(uintptr_t)list->slots};
    for (; *name; name++) {
        hash.state = lt_random_bits(&hash) ^ (unsigned char)*name;
    }
    return lt_random_bits(&hash) & (list->n_slots - 1);
}

static void index_record(struct lt_named_list *list, size_t index) {
    size_t slot = first_slot(list, *name_at(list, index));
    while (list->slots[slot]) {
        slot = (slot + 1) & (list->n_slots - 1);
    }
    list->slots[slot] = (uint32_t)index + 1;
}

static void index_all(struct lt_named_list *list) {
    memset(list->slots, 0, list->n_slots * sizeof *list->slots);
    for (size_t i = 0; i < list->count; i++) {
        index_record(list, i);
    }
}

void lt_named_free(struct lt_named_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        lt_free(*name_at(list, i));
    }
    lt_free(list->records);
    lt_free(list->slots);
}

int64_t lt_named_find(const struct lt_named_list *list, const char *name) {
    if (list->count == 0 || !name) {
        return -1;
    }
    for (size_t slot = first_slot(list, name); list->slots[slot]; slot = (slot + 1) & (list->n_slots - 1)) {
        if (strcmp(*name_at(list, list->slots[slot] - 1), name) == 0) {
            return (int64_t)list->slots[slot] - 1;
        }
    }
    return -1;
}

static bool make_room(struct lt_named_list *list) {
    if (2 * (list->count + 1) > list->n_slots) {
        const size_t n_slots = list->n_slots ? 4 * list->n_slots : 64;
        uint32_t *slots = lt_alloc(n_slots, sizeof *slots);
        if (!slots) {
            return false;
        }
        lt_free(list->slots);
        list->slots = slots;
        list->n_slots = n_slots;
        index_all(list);
    }
    return lt_reserve(&list->records, &list->capacity, list->count + 1, list->record_size);
}

void *lt_named_append(struct lt_named_list *list, const char *name) {
    const size_t size = strlen(name) + 1;
    char *copy = make_room(list) ? lt_alloc(size, 1) : NULL;
    if (!copy) {
        return NULL;
    }
    char **record = name_at(list, list->count);
    memset(record, 0, list->record_size);
    *record = memcpy(copy, name, size);
    index_record(list, list->count++);
    return record;
}

void lt_named_remove(struct lt_named_list *list, size_t index) {
    lt_free(*name_at(list, index));
    list->count--;
    memmove(name_at(list, index), name_at(list, index + 1), (list->count - index) * list->record_size);
    index_all(list);
}
